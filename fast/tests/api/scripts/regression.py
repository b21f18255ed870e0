"""Regression on a data frame, with early stopping and importances."""

import pandas as pd
import xgboost as xgb
from sklearn.datasets import load_diabetes
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import train_test_split

if __name__ == "__main__":
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    X_train, X_valid, y_train, y_valid = train_test_split(X, y, random_state=1)
    model = xgb.XGBRegressor(
        n_estimators=300,
        learning_rate=0.05,
        max_depth=4,
        subsample=0.9,
        colsample_bytree=0.9,
        reg_lambda=3.61,
        eval_metric=["mae", "rmse"],
        early_stopping_rounds=15,
        random_state=7,
    )
    model.fit(X_train, y_train, eval_set=[(X_train, y_train), (X_valid, y_valid)], verbose=20)
    print(model.best_iteration, model.best_score, model.evals_result())
    print(mean_absolute_error(y_valid, model.predict(X_valid)))
    print(pd.Series(model.feature_importances_, model.feature_names_in_).sort_values().to_dict())
    print(model.get_booster().get_score(importance_type="total_cover"))
