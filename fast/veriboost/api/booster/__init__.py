"""`Booster`, and the state behind it.

booster, inspection, configuration    its public methods
learner                               the changes it goes through, one at a time
parameters, rounds                    those changes: new parameters or a model, and training
snapshot                              its state at one moment
predictor, single_row                 predictions from a snapshot
evaluation, eval_set                  scores from a snapshot
checks                                whether this model can be trained on this data
"""
