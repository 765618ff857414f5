"""The words that stand before a name, in lower case and without accents."""

from __future__ import annotations


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What follows one of these is a name, even if no list has it.
TITLES = _words("sr sra srta dr dra mr mrs ms prof profa")
NAMING = _words(
    "nome name chamo chama sobrenome surname titular beneficiario beneficiaria beneficiary favorecido favorecida"
    " destinatario destinataria cardholder named"
)
# What follows one of these is a name if it may be one.
GREETINGS = _words("oi ola ei prezado prezada caro cara querido querida dia tarde noite hi hello hey dear morning")
SIGN_OFFS = _words(
    "att atte atenciosamente cordialmente abraco abracos abs bjs bj beijo beijos obrigado obrigada obg grato grata vlw"
    " valeu ass assinado saudacoes thanks thx regards sincerely cheers best signed"
)
PEOPLE = _words(
    "sou aqui fala dona senhor senhora doutor doutora miss cliente atendente vendedor vendedora gerente entregador"
    " entregadora motorista porteiro tecnico tecnica responsavel paciente aluno aluna funcionario funcionaria"
    " consultor consultora corretor corretora analista operador operadora advogado advogada comprador compradora"
    " remetente contato dependente procurador marido esposo esposa mulher namorado namorada noivo noiva mae pai filho"
    " filha irmao irma avo tio tia primo prima sogro sogra genro nora cunhado cunhada neto neta sobrinho sobrinha"
    " vizinho vizinha amigo amiga socio socia colega chefe falei conversei atendido atendida recebido recebida cuidados"
    " am im this customer agent driver manager husband wife partner mother mom father dad son daughter brother sister"
    " friend neighbor neighbour colleague spoke attn"
)
# These may stand between such a word and the name: "aqui é a Juliana", "em nome de Luiz".
LINKS = _words("e eh o a de do da com por pelo pela se completo is of with to s")
# What follows one of these is a place, a saint or a shop.
PLACES = _words(
    "sao santo santa sto sta san saint st dom padre frei rua av avenida alameda travessa praca rodovia estrada"
    " vila jardim parque bairro shopping estadio aeroporto hospital escola colegio edificio condominio"
    " cidade presidente"
    " governador marechal lei loja lojas magazine casas the fort lake mount north south port"
)
PLACE_NAMES = frozenset({("joao", "pessoa"), ("lauro", "de"), ("paulo", "afonso"), ("bento", "goncalves")})

PARTICLES = _words("de da do das dos di del della van von der la d")
# What comes next in a form.
FIELDS = _words(
    "cpf cnpj rg cnh cep telefone celular endereco nasc nascimento pedido assunto bairro phone address subject"
)
# Capitals or not, these end a name.
NEVER = _words("cpf cnpj rg cnh cep pix tel cel fone ltda eireli me sa inc ltd llc sac ok") | TITLES | SIGN_OFFS
