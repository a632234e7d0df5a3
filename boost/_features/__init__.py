"""From input columns to the features that trees split on, and from those to bins."""
