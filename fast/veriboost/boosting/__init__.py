"""The boosting loop, which turns each round's gradients into trees and updates the margins.

Start at `trainer.Trainer`.
"""
