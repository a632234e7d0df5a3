"""What the writers of other formats share."""

from boost._model.parts import ModelParts
from boost._utils.typing import Array


def column_of_each_feature(model: ModelParts, format_name: str) -> Array:
    """Refuses a model that is more than trees on features of one column each."""
    if len(model.linear):
        raise ValueError(
            f"{format_name} cannot hold the linear term in {model.feature_name(model.linear.feature[0])!r}"
        )
    if model.features.joint_sets:
        name = model.feature_name(int(model.features.n_sources.argmax()))
        raise ValueError(f"{format_name} cannot hold a feature of several columns, {name!r}")
    return model.features.sources
