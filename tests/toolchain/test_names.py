import pytest
from hypothesis import given
from hypothesis import strategies as st

from atlaslab.toolchain import demangle, shorten


def test_demangle():
    symbols = ["_ZN2ns3FooIiE3barEd", "_ZL6helperv.12", "main", "_Znonsense", "f"]
    assert demangle(symbols) == ["ns::Foo<int>::bar(double)", "helper()", *symbols[2:]]


@pytest.mark.parametrize(
    ("full", "short"),
    [
        ("main", "main"),
        ("main.omp_outlined", "main.omp_outlined"),
        ("void ns::Foo<int, ((3)>(2))>::bar<a<b> >(int) const &", "ns::Foo<...>::bar<...>"),
        ("(anonymous namespace)::work(void (*)(int))", "work"),
        ("std::__cxx11::list<int>::~list()", "std::list<...>::~list"),
        ("name[abi:cxx11](int)", "name"),
        ("V::operator()(int) const", "V::operator()"),
        ("V::operator<(V const&)", "V::operator<"),
        ("std::ostream& std::operator<< <char>(std::ostream&)", "std::operator<<<...>"),
        ("V::operator unsigned int() const", "V::operator unsigned int"),
        ("operator new[](unsigned long)", "operator new[]"),
        ("f(int) const::{lambda(int)#1}::operator()(int) const", "f::lambda::operator()"),
        ("main::$_0::operator()() const", "main::lambda::operator()"),
        ("decltype ((a)+(b)) add<int>(int, int)", "add<...>"),
        ("non-virtual thunk to B::f()", "B::f"),
    ],
)
def test_shorten(full, short):
    assert shorten(full) == short


_NAMES = st.from_regex(r"[A-Z][a-z_0-9]{0,5}", fullmatch=True)
_TYPES = st.recursive(
    _NAMES,
    lambda inner: st.one_of(
        st.builds("{}<{}, {} >".format, _NAMES, inner, inner),
        st.builds("{} const*".format, inner),
        st.builds("W<{} (*)({})>".format, inner, inner),
    ),
    max_leaves=6,
)


@given(st.none() | _TYPES, st.lists(st.tuples(_NAMES, st.none() | _TYPES), min_size=1), _TYPES)
def test_shorten_keeps_just_the_qualified_name(result, scopes, parameter):
    name = "::".join(f"{scope}<{argument} >" if argument else scope for scope, argument in scopes)
    full = f"{result or ''} {name}({parameter}) const".strip()
    assert shorten(full) == "::".join(scope + "<...>" * bool(arg) for scope, arg in scopes)
