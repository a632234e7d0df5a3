"""Run a finished forest: predictions and SHAP values."""
