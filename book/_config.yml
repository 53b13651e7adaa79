title: Probing and Erasing Concepts
author: The Probing and Erasing Concepts contributors
copyright: "2026"
only_build_toc_files: true
exclude_patterns: [_build, _ext, "**.ipynb"] # a notebook beside a page would take its place
bibtex_bibfiles: [references.bib]

execute:
  execute_notebooks: "off" # _ext/reader.py has already run each page, with papermill

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  local_extensions: { from_code: _ext, pictures: _ext } # puts the folder on the path
  config:
    # The whole list, since Jupyter Book's own has two that want a network.
    extensions:
      - sphinx_togglebutton
      - sphinx_copybutton
      - myst_nb
      - jupyter_book
      - sphinx_external_toc
      - sphinx_design
      - sphinx_book_theme
      - sphinxcontrib.bibtex
      - sphinx_comments # unused, but Jupyter Book sets its options
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx_proof
      - sphinx_exercise
      - sphinx-mathjax-offline
      - reader
      - downloads
      - ledger
      - from_code
      - pictures
    nb_custom_formats:
      .py: [nbformat.reads, { as_version: 4 }]
    nb_render_markdown_format: myst
    nb_output_stderr: remove # progress bars
    nb_merge_streams: true
    myst_heading_anchors: 3
    bibtex_reference_style: author_year
    default_role: literal
    napoleon_use_ivar: true
    html_context: { default_mode: auto }
    autodoc_typehints: none
    nitpick_ignore_regex: [['py:class', 'numpy\..*']] # their manual is not here to link to
    autodoc_member_order: bysource
    autodoc_inherit_docstrings: false
    add_module_names: false
    toc_object_entries: false
    html_theme_options:
      search_bar_text: Search this book
      use_download_button: true
      navigation_with_keys: false
      navbar_persistent: [] # the sidebar has a search box already
