import work

from bancada import Eval

if work.CALLS_A_MODEL:
    from bancada import Prompt

    system = Prompt(f"anthropic/{work.MODEL}", instructions=work.INSTRUCTIONS, max_tokens=work.MAX_TOKENS)
else:
    system = work.classify

bench = Eval("bench", cases="cases.jsonl", system=system, concurrency=work.CONCURRENCY)
