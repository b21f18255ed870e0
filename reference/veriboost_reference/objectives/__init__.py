"""The values of `objective` and `eval_metric`. Each family has a file that can be read by itself.

    base, metric    what an objective and a metric must provide
    regression      squared error, squared log error and the pseudo-Huber loss
    binary          log loss and the hinge loss
    multiclass      softmax
    log_link        Poisson, gamma and Tweedie regression
    quantiles       absolute error and the pinball loss
    expectiles      squared error that is dearer on one side
    normal          the mean and the variance together
    cox, aft        survival analysis
    ranking         LambdaMART
    areas           the metrics `auc` and `aucpr`, which several families share
    registry        all of these by name

An objective's class has the formulas as a textbook would give them. Where xgboost departs from
them, a subclass whose name starts with `XGBoost` follows, and says why.

In the formulas y is a label, m a margin, p a prediction and u a row's weight. The numbers that come
in are `Float32` under a release of xgboost, so one formula serves both precisions.
"""
