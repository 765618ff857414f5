"""Sample a real model for gate.py. Usage: python benchmarks/gate_sample.py BANKING77_TEST_CSV

The model sorts 50 banking questions into five intents, under a prompt that lists the labels and gives two examples of
each, and under two edits of it. Only row numbers and counts are written, to gate_counts.json.
"""

import argparse
import copy
import csv
import json
from collections import Counter
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "ibm-granite/granite-4.0-350m"
TEMPERATURE = 0.7
SAMPLES = 100
INTENTS = ("card_arrival", "exchange_rate", "lost_or_stolen_card", "top_up_failed", "cancel_transfer")
CASES_PER_INTENT = 10
SHORT = "Classify the customer's message."
FULL = f"{SHORT} Answer with one of these labels only: {', '.join(INTENTS)}."
# Each prompt's instructions, and its examples of each intent.
PROMPTS = {"prompt": (FULL, 2), "one_example": (FULL, 1), "no_label_list": (SHORT, 2)}
MOST_TOKENS = 12


class Sampler:
    """Samples that agree so far share one forward pass, and one that can no longer be right is not continued."""

    def __init__(self, instructions: str, examples: list[tuple[str, str]]) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(MODEL)
        self.model = AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
        self.messages = [{"role": "system", "content": instructions}]
        for text, intent in examples:
            self.messages += [{"role": "user", "content": text}, {"role": "assistant", "content": intent}]
        self.shared = self._tokens(self.messages, add_generation_prompt=False)
        self.cache = self.model(torch.tensor([self.shared]), logits_to_keep=1).past_key_values

    def passes(self, text: str, intent: str) -> int:
        tokens = self._tokens([*self.messages, {"role": "user", "content": text}], add_generation_prompt=True)
        assert tokens[: len(self.shared)] == self.shared
        return self._continue(copy.deepcopy(self.cache), tokens[len(self.shared) :], [], SAMPLES, intent)

    def _tokens(self, messages: list[dict], *, add_generation_prompt: bool) -> list[int]:
        text = self.tokenizer.apply_chat_template(messages, add_generation_prompt=add_generation_prompt, tokenize=False)
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _continue(self, cache, unread: list[int], reply: list[int], samples: int, intent: str) -> int:
        logits = self.model(torch.tensor([unread]), past_key_values=cache, logits_to_keep=1).logits[0, -1]
        drawn = torch.multinomial(torch.softmax(logits / TEMPERATURE, dim=0), samples, replacement=True)
        passed = 0
        for token, times in Counter(drawn.tolist()).items():
            text = self.tokenizer.decode([*reply, token], skip_special_tokens=True).strip().lower()
            if token == self.tokenizer.eos_token_id:
                passed += times * (text == intent)
            elif intent.startswith(text) and len(reply) < MOST_TOKENS:
                passed += self._continue(copy.deepcopy(cache), [token], [*reply, token], times, intent)
        return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("csv", type=Path)
    with parser.parse_args().csv.open(encoding="utf-8", newline="") as stream:
        rows = list(csv.DictReader(stream))
    numbers = {intent: [n for n, row in enumerate(rows) if row["category"] == intent] for intent in INTENTS}
    cases = [{"row": n, "category": intent} for intent in INTENTS for n in numbers[intent][2 : 2 + CASES_PER_INTENT]]
    torch.manual_seed(0)
    with torch.inference_mode():
        for name, (instructions, each) in PROMPTS.items():
            examples = [(rows[numbers[intent][n]]["text"], intent) for n in range(each) for intent in INTENTS]
            sampler = Sampler(instructions, examples)
            for case in cases:
                case[name] = sampler.passes(rows[case["row"]]["text"], case["category"])
            print(f"{name}: {sum(case[name] for case in cases) / SAMPLES / len(cases):.1%}", flush=True)
    heading = json.dumps({"model": MODEL, "temperature": TEMPERATURE, "samples": SAMPLES})
    lines = ",\n".join(map(json.dumps, cases))
    Path(__file__).with_name("gate_counts.json").write_text(f'{heading[:-1]}, "cases": [\n{lines}\n]}}\n')


if __name__ == "__main__":
    main()
