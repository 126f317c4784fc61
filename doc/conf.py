"""Sphinx settings. The build uses no network."""

import sklearn_grouptest

project = "sklearn_grouptest"
version = release = sklearn_grouptest.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx.ext.doctest",
    "matplotlib.sphinxext.plot_directive",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates", "examples"]

html_theme = "furo"
html_title = f"{project} {version}"
html_show_copyright = False
html_copy_source = False

# Result classes live in private modules, whose names would only distract.
add_module_names = False
autodoc_typehints = "none"
numpydoc_show_class_members = False

plot_include_source = True
plot_formats = [("png", 100)]
plot_html_show_formats = False
plot_html_show_source_link = False
plot_rcparams = {"figure.figsize": (6, 4)}

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "auto_examples",
    "subsection_order": ["examples/pitfalls", "examples/own_estimator", "examples/real_data"],
    "within_subsection_order": "FileNameSortKey",
    # The other scripts need data that the build does not have.
    "filename_pattern": r"[\\/]plot_",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
}
