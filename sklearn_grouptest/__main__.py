"""``python -m sklearn_grouptest`` tests a tuned logistic model on a simulated cohort."""

from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ._inference.permutation import SelectionAwarePermutationTest
from .datasets import make_cohort
from .metrics import participant_scorer

if __name__ == "__main__":
    X, y, participant = make_cohort(55, random_state=0)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    grid = {"logisticregression__C": [0.01, 0.1, 1, 10]}
    search = GridSearchCV(pipeline, grid, cv=3, scoring=participant_scorer("roc_auc"))
    print(SelectionAwarePermutationTest(search, random_state=0).fit(X, y, groups=participant))
