// Brazilian Portuguese for the texts that only the app has.

export const APP_PORTUGUESE = {
  // Everywhere
  "Evals": "Evals",
  "All evals": "Todos os evals",
  "Review": "Revisão",
  "This cannot be shown": "Não dá para mostrar isto",
  "Bancada is not answering. Start it again with: bancada view":
    "O Bancada não responde. Inicie-o de novo com: bancada view",
  "Bancada was restarted. Open the new address that it printed.":
    "O Bancada foi reiniciado. Abra o novo endereço que ele mostrou.",
  "Bancada failed. Its terminal says why.": "O Bancada falhou. O motivo está no terminal dele.",
  "{n} run": "{n} execução",
  "{n} runs": "{n} execuções",

  // The first page
  "No runs yet": "Nenhuma execução ainda",
  "Runs of this project show up here as soon as they start.":
    "As execuções deste projeto aparecem aqui assim que começam.",
  "If the project has no eval, write a working one.": "Se o projeto não tem um eval, crie um que já funciona.",
  "Run it, in another terminal.": "Rode-o, em outro terminal.",
  "Change the prompt and run it again, to see what moved.": "Mude o prompt e rode de novo, para ver o que mudou.",
  "Imported or tried some questions already? Review them.": "Já importou ou testou perguntas? Revise-as.",
  "A later run": "Uma execução mais recente",
  "Worst category: {name}, {rate}": "Pior categoria: {name}, {rate}",

  // History
  "Pass rate across versions": "Taxa de acerto ao longo das versões",
  "Pass rates across versions. The table below has them too.":
    "Taxas de acerto ao longo das versões. A tabela abaixo também as traz.",
  "Categories in the chart": "Categorias no gráfico",
  "Add a category": "Incluir uma categoria",
  "As a table": "Em tabela",
  "not every case was scored": "nem todo caso teve nota",
  "Click to see what changed": "Clique para ver o que mudou",
  "Versions and runs": "Versões e execuções",
  "Version": "Versão",
  "What changed": "O que mudou",
  "What it is made of": "Do que é feita",
  "Nothing changed.": "Nada mudou.",
  "Files: {names}": "Arquivos: {names}",
  "Latest run": "Última execução",
  "Show older runs": "Mostrar execuções mais antigas",

  // Comparing
  "Compare the last two": "Comparar as duas últimas",
  "Compare these two": "Comparar estas duas",
  "Compare run {run}": "Comparar a execução {run}",
  "Compare with the run before": "Comparar com a anterior",
  "Tick two runs to compare them": "Marque duas execuções para compará-las",
  "{name}: two runs compared": "{name}: duas execuções comparadas",
  "The verdict of run {run} itself": "O veredito da própria execução {run}",
  "Only the cases scored in both runs are compared.": "Só os casos com nota nas duas execuções são comparados.",
  "points": "pontos",
  "Before": "Antes",
  "After": "Depois",
  "Open this run": "Abrir esta execução",
  "Swap the two": "Inverter as duas",
  "Changed": "Mudaram",
  "Removed": "Removidos",
  "Same": "Iguais",
  "edited": "editado",
  "result moved": "outro resultado",
  "other output": "outra saída",
  "not in this run": "não está nesta execução",

  // One case
  "Across versions": "Ao longo das versões",
  "Correct the label": "Corrigir o rótulo",
  "The case's image": "A imagem do caso",

  // The review queue
  "For the person who knows the right answer.": "Para quem sabe a resposta certa.",
  "No eval was found here": "Nenhum eval foi encontrado aqui",
  "{n} waiting": "{n} na fila",
  "Back": "Voltar",
  "Skip": "Pular",
  "Not saved.": "Não foi salvo.",
  "The end of this batch": "Fim deste lote",
  "Load what is left": "Carregar o que falta",
  "No more labels to look at": "Não há mais rótulos para olhar",

  "Label outputs": "Rotular saídas",
  "Say whether each output meets the rubric. Your labels measure the judge.":
    "Diga se cada saída atende à rubrica. Os seus rótulos medem o juiz.",
  "It passes": "Passa",
  "It fails": "Falha",
  "Labelled pass": "Saída aprovada",
  "Labelled fail": "Saída reprovada",
  "The rubric": "A rubrica",
  "You do not see the judge's verdict, so it cannot sway yours.":
    "Você não vê o veredito do juiz, para que ele não influencie o seu.",
  "No judge was found in this eval. Your labels will measure one when you add it.":
    "Nenhum juiz foi encontrado neste eval. Os seus rótulos vão medi-lo quando houver um.",
  "Labels so far": "Rótulos até agora",
  "{n} label": "{n} rótulo",
  "{n} labels": "{n} rótulos",
  "{n} more needed": "falta {n}",
  "{n} more are needed": "faltam {n}",
  "enough": "já basta",
  "That is enough to measure the judge:": "Isso já basta para medir o juiz:",
  "With enough of both, measure the judge:": "Com o bastante de cada, meça o juiz:",
  "Saved, masked, in {file}": "Salvos, com dados pessoais mascarados, em {file}",
  "Look at the labels given": "Rever os rótulos já dados",
  "Back to the unlabelled outputs": "Voltar às saídas sem rótulo",
  "No output waits for a label": "Nenhuma saída espera rótulo",
  "Outputs come from the latest runs, once the other graders have passed them.":
    "As saídas vêm das últimas execuções, depois de passar pelos outros avaliadores.",
  "For more, run the eval again or add cases.": "Para ter mais, rode o eval de novo ou inclua casos.",

  "Answer questions": "Responder perguntas",
  "Give imported and tried questions their right answer, and they become cases.":
    "Dê a resposta certa às perguntas importadas e testadas, e elas viram casos.",
  "tried by hand": "testada à mão",
  "imported": "importada",
  "saved": "salvo",
  "dismissed": "descartada",
  "The system answered": "O sistema respondeu",
  "The right answer": "A resposta certa",
  "Keep as a case": "Guardar como caso",
  "Type it": "Digitar",
  "Use its answer": "Usar a resposta dele",
  "Dismiss": "Descartar",
  "Again, to delete it": "De novo, para apagar",
  "Dismissed": "Descartada",
  "Saved in the case file": "Salvo no arquivo de casos",
  "No question is waiting": "Nenhuma pergunta na fila",
  "Questions arrive from bancada try and bancada cases import.":
    "As perguntas chegam por bancada try e bancada cases import.",

  "Correct labels": "Corrigir rótulos",
  "Where the system and the label disagree, the label is sometimes the one that is wrong.":
    "Quando o sistema e o rótulo discordam, às vezes o errado é o rótulo.",
  "Save the label": "Salvar o rótulo",
  "A corrected label counts from the next run. To grade the stored outputs with it: bancada regrade":
    "Um rótulo corrigido vale a partir da próxima execução. Para reavaliar as saídas guardadas: bancada regrade",
  "See the others that the system disagrees with": "Ver os outros de que o sistema discorda",
};
