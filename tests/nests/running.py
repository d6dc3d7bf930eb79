"""Builds variants beside their original, and compares all memory after each, bit for bit."""

import subprocess
import tempfile
from pathlib import Path

from atlaslab.nests.integers import plain_type
from atlaslab.toolchain.compiler import bundled

GCC = ("gcc", "-O1", "-ffp-contract=off", "-Wall", "-Werror", "-Wno-unused", "-Wno-unknown-pragmas")
CLANG = (*bundled().c, "-O1", "-march=native")
# Elements for each array. A pointer starts a quarter of the way in, so that strays are caught.
LENGTH = 1 << 14
ROW = 80

DRIVER = """
int printf(const char *, ...), memcmp(const void *, const void *, unsigned long);
void *memcpy(void *, const void *, unsigned long);
static struct {{ {members} }} now, start, wanted;
{tables}
int main(void) {{
  unsigned state = 1;
  for (int i = 0; i < {length}; i++) {{ {fill} }}
  for (int i = 0; i < {length} / {row}; i++) {{ {link} }}
  {calls}
  return 0;
}}
"""


def outcomes(nest, variants, sizes, compiler=GCC, aliases=None, length=LENGTH):
    """For each call, then each variant: "same" or "different", or "fell back" and the same."""
    members, tables, fill, link, arguments = [], [], [], [], {}
    for each in nest.model.parameters:
        array, name = nest.arrays.get(each.name), each.name
        if "*" not in each.type:
            arguments[name] = "3" if plain_type(each.type) not in ("float", "double") else "1.3"
            continue
        element = array.element if array else "double"
        members.append(f"{element} {name}[{length}];")
        noise = "(int)((state = state * 1664525u + 1013904223u) >> 22)"
        fill.append(f"start.{name}[i] = ({noise} + 1) / 97.3;")
        arguments[name] = f"(void *)(now.{name} + {length // 4})"
        if array and array.rows:
            tables.append(f"static {element} *{name}_rows[{length} / {ROW}];")
            link.append(f"{name}_rows[i] = now.{name} + (i * 7 % ({length} / {ROW})) * {ROW};")
            arguments[name] = f"(void *)({name}_rows + 8)"
    arguments |= aliases or {}
    reset, calls = "memcpy(&now, &start, sizeof now);", []
    for values in sizes:
        given = ", ".join(str(values.get(name, value)) for name, value in arguments.items())
        calls.append(f"{reset} {nest.name}({given}); memcpy(&wanted, &now, sizeof now);")
        for number in range(len(variants)):
            calls.append(
                f"{reset} fell_back = 0; variant{number}({given});"
                'printf("%s\\n", memcmp(&now, &wanted, sizeof now) ? "different" '
                ': fell_back ? "fell back" : "same");'
            )
    names = ", ".join(arguments)
    declared = ", ".join(each.declaration for each in nest.model.parameters)
    source = [
        nest.source,
        "static int fell_back;",
        f"static void original({declared}) {{ fell_back = 1; {nest.name}({names}); }}",
        *(each.function(f"variant{number}", "original") for number, each in enumerate(variants)),
        DRIVER.format(
            members=" ".join(members),
            tables="\n".join(tables),
            length=length,
            row=ROW,
            fill=" ".join(fill),
            link=" ".join(link),
            calls="\n  ".join(calls),
        ),
    ]
    flags = (
        {flag for each in variants for flag in each.recipe.flags} if compiler[0] == "gcc" else ()
    )
    return output("\n".join(source), compiler, flags).splitlines()


def output(source, compiler=GCC, flags=(), args=()):
    with tempfile.TemporaryDirectory() as folder:
        file, program = Path(folder, "test.c"), Path(folder, "test")
        file.write_text(source)
        for command in (
            [*compiler, *flags, "-c", file, "-o", f"{program}.o"],
            ["gcc", *flags, f"{program}.o", "-lm", "-o", program],
            [program, *args],
        ):
            env = {"PATH": "/usr/bin:/bin", "OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"}
            done = subprocess.run(command, capture_output=True, text=True, env=env, timeout=120)
            assert done.returncode == 0, f"{done.returncode} {done.stderr}\n{source}"
    return done.stdout
