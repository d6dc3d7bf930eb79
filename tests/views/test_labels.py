from playwright.sync_api import expect


def test_labels_show_their_reasons(notebook):
    out = notebook.run(
        "import atlaslab as al\n"
        "labels = al.label(al.find_kernels(al.load(al.examples.path('fft')).run(4096)))\n"
        "display(labels, next(each for each in labels if each.name == 'FFT'))"
    )
    every, one = out.locator(".jp-RenderedHTML").all()
    row = every.locator("tr", has_text="butterflies at fft.c").first
    expect(row).to_contain_text("FFT")
    expect(row).to_contain_text("butterflies on complex numbers")
    for words in ("likely, for main at fft.c", "Its loops", "What decided", "model-labelled"):
        expect(one).to_contain_text(words)
    notebook.screenshots("labels", out)
