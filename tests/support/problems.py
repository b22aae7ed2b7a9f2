"""Invented problems that the scripted target can solve."""

import csv


def sums(numbers):
    return [
        {
            "question": f"What is {n} plus 10?",
            "answer": f"Add ten to {n}: <<{n}+10={n + 10}>>{n + 10}.\n#### {n + 10}",
        }
        for n in numbers
    ]


def gpqa_row(name, question, answer, explanation="Add them."):
    return {
        "Pre-Revision Question": "An earlier wording",
        "Question": question,
        "Correct Answer": f"{answer}\n",
        **{f"Incorrect Answer {n}": f"wrong option {n}" for n in (1, 2, 3)},
        "Explanation": explanation,
        "Record ID": name,
        "Subdomain": "Arithmetic",
        "High-level domain": "Invented",
    }


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8-sig") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path
