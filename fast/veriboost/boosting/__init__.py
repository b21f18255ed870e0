"""The boosting loop: objectives, random draws, and rounds of trees."""
