"""Sphinx settings. Neither building the site nor reading it needs the network."""

import sklm

project = "sklm"
author = "The sklm developers"
copyright = author
release = sklm.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
    "matplotlib.sphinxext.mathmpl",  # equations as pictures, since MathJax comes from a CDN
    "matplotlib.sphinxext.plot_directive",
]
templates_path = ["_templates"]
exclude_patterns = ["_build", "_templates", "examples"]

smartquotes = False  # they would curl the quotes of values in parameter types
toc_object_entries_show_parents = "hide"
autodoc_typehints = "none"
numpydoc_show_class_members = False  # the class template lists the methods
mathmpl_fontsize = 13.0
mathmpl_srcset = ["2x"]
plot_formats = [("png", 150)]
plot_html_show_formats = plot_html_show_source_link = False

sphinx_gallery_conf = {
    "examples_dirs": "examples",
    "gallery_dirs": "tutorials",
    "ignore_pattern": r"corpora\.py",  # imported by the tutorials
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "write_computation_times": False,
    "show_signature": False,
    "image_srcset": ["2x"],
}

html_theme = "pydata_sphinx_theme"
html_title = "sklm"
html_static_path = ["_static"]
html_css_files = ["sklm.css"]
html_show_sourcelink = False
html_sidebars = {"install": [], "benchmarks": [], "architecture": []}
