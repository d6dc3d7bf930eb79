import atlaslab as al
from atlaslab.outlining import source
from atlaslab.outlining.project import project_of

HEADER = """
extern int level __attribute__((visibility("default")));
extern double used(double) __attribute__((const)), beside(double);
extern double unused(double) __attribute__((const));
static inline int idle(void) { return 1; }
typedef double maker(void);
"""


def test_a_tree_leaves_out_only_the_library_functions_that_nothing_names(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "is_library", lambda path: str(path).endswith("library.h"))
    (tmp_path / "library.h").write_text(HEADER)
    (tmp_path / "main.c").write_text(
        '#include "library.h"\nint main(void) { return sizeof level + sizeof used(1); }\n'
    )
    [read] = project_of(al.load(tmp_path / "main.c")).sources
    names = {node.name for node in read.tree(["main"]).children}
    assert {"level", "used", "maker", "main"} <= names and not {"unused", "idle"} & names
