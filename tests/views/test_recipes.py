from playwright.sync_api import expect

SOURCE = """
void smooth(int n, double a[n][n], double *b) {
  for (int i = 1; i < n; i++)
    for (int j = 0; j < n; j++)  // <script>alert(1)</script> costs $1 or $2
      a[i][j] = 0.5 * a[i - 1][j] + b[j];
}
"""


def test_a_recipe_shows_before_and_after(notebook):
    out = notebook.run(
        "import atlaslab as al\n"
        f"nest = al.read_nest({SOURCE!r})\n"
        "recipe = al.Recipe().tile(j=256).unroll_and_jam('i', 2).vectorize('j', 4)\n"
        "display(nest, recipe, nest.apply(recipe))"
    )
    nest, recipe, variant = out.locator(".jp-RenderedHTML").all()
    expect(nest.locator("tbody td")).to_have_text(
        ["flow", "S1 a[i][j]", "S1 a[i - 1][j]", "(1, 0) in (i, j)"]
    )
    expect(recipe).to_contain_text("3 steps")
    expect(variant.locator("pre")).to_contain_text(
        ["<script>alert(1)</script> costs $1 or $2", "tile j=256", "j_tile += 256"]
    )
    assert not out.locator("script, mjx-container").count()
    notebook.screenshots("recipes", out)
