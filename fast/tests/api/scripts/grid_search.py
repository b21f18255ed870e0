"""A grid search over a pipeline, in two processes, then calibration of the winner."""

from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier

if __name__ == "__main__":
    X, y = load_wine(return_X_y=True)
    pipeline = Pipeline(
        [("scale", StandardScaler()), ("model", XGBClassifier(n_estimators=15, n_jobs=1))]
    )
    grid = {"model__max_depth": [1, 3], "model__subsample": [0.7, 1.0], "model__alpha": [0.5]}
    search = GridSearchCV(pipeline, grid, scoring="neg_log_loss", cv=3, n_jobs=2).fit(X, y)
    print(search.best_params_, search.cv_results_["mean_test_score"].tolist())
    print(search.predict(X).tolist())
    calibrated = CalibratedClassifierCV(search.best_estimator_, cv=3).fit(X, y)
    print(calibrated.predict_proba(X[::40]).tolist())
