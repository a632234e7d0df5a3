"""What a loss is to a user who writes one."""

from collections.abc import Callable
from typing import TypeAlias

from boost._model.outputs import LinkName
from boost._utils.typing import Floats
from boost.losses._numerical import numerical_gradient, numerical_hessian

# Of (y, raw): the gradient, or the gradient and the Hessian.
LossFunction: TypeAlias = Callable[[Floats, Floats], Floats | tuple[Floats, Floats]]


class Loss:
    """Subclass this and define `value`. Define `gradient` and `hessian` too, or they are taken numerically.

    `raw` is the score before the link, of shape (rows,) or (rows, outputs). Leave sample weights out: boost
    applies them. Set `link` to "log" or "logit" if predictions are exp(raw) or its sigmoid. By default they
    are `raw` itself in a regressor, and its sigmoid or softmax in a classifier, whose `y` is class numbers.
    """

    link: LinkName | None = None

    def value(self, y: Floats, raw: Floats) -> Floats:
        """Each row's loss."""
        raise NotImplementedError(f"{type(self).__name__} must define value(y, raw)")

    def gradient(self, y: Floats, raw: Floats) -> Floats:
        """The derivative of each row's loss by its raw score."""
        return numerical_gradient(self.value, y, raw)

    def hessian(self, y: Floats, raw: Floats) -> Floats:
        """The second derivative, or with several outputs the diagonal of the second derivatives."""
        if type(self).gradient is Loss.gradient:
            return numerical_hessian(self.value, y, raw)
        return numerical_gradient(self.gradient, y, raw)
