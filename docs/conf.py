project = "boost"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "code"
myst_heading_anchors = 3
autodoc_typehints = "none"
autodoc_member_order = "bysource"
# Inherited from scikit-learn, with links into its own manual.
methods = ("fit", "predict", "predict_proba", "decision_function", "score")
routing = ["get_metadata_routing", *(f"set_{method}_request" for method in methods)]
autodoc_default_options = {"exclude-members": ", ".join(routing)}
