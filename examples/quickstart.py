"""Train, validate and test a classifier on the breast cancer data that ships with scikit-learn."""

from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import train_test_split

from boost import BoostClassifier

X_train, X_test, y_train, y_test = train_test_split(*load_breast_cancer(return_X_y=True), random_state=0)
model = BoostClassifier().fit(X_train, y_train)

print(f"rounds chosen by validation: {model.n_estimators_}")
print(f"cross-validated log loss:    {model.cv_score_:.3f}")
print(f"accuracy on the test rows:   {model.score(X_test, y_test):.3f}")
