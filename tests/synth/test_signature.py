import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab import AtlasError
from atlaslab.synth.signature import parse_signature

TYPES = {"int": "int32", "unsigned": "uint32", "long long": "int64", "unsigned char": "uint8"}
TYPES |= {"short int": "int16", "size_t": "uint64", "float": "float32", "double": "float64"}
parameters = st.lists(
    st.tuples(st.sampled_from(sorted(TYPES)), st.booleans(), st.booleans()), max_size=8
)


@given(parameters)
def test_a_signature_reads_back_as_it_was_written(listed):
    written = [
        f"{'const ' * const}{kind} {'*' * star}p{at}"
        for at, (kind, star, const) in enumerate(listed)
    ]
    text = f"double f({', '.join(written) or 'void'})"
    signature = parse_signature(text)
    assert str(signature) == text
    assert [each.type.dtype.name for each in signature.parameters] == [
        TYPES[each[0]] for each in listed
    ]


@given(
    st.lists(st.sampled_from([*"()[]{},;*#=x3 ", "int ", "void ", "struct ", "typedef ", "..."]))
)
def test_any_text_is_a_signature_or_a_clear_error(tokens):
    for text in ("".join(tokens), f"int f({''.join(tokens)})"):
        with contextlib.suppress(AtlasError):
            assert parse_signature(text).name


def test_a_declaration_can_be_pasted_from_a_header():
    text = "\ufeffextern void f(const enum ORDER o, /* rows */ int n,\r\n"
    text += " float a[2 * n], float *__restrict b);"
    signature = parse_signature(text)
    assert str(signature) == "void f(const int o, int n, float *a, float *b)"
    assert signature["a"].size == "2 * n"


@pytest.mark.parametrize(
    "text",
    ["int f(int)", "int f(double **a)", "int *f(int a)", "int f(blasint n)", "int f(int a, int a)"],
)
def test_what_cannot_be_called_is_refused(text):
    with pytest.raises(AtlasError):
        parse_signature(text)
