"""The textbook: gradient boosted trees, complete in themselves. Read the modules in this order.

     1. data          the table to learn from
     2. tree          the model: a tree as a function
     3. losses        what a wrong prediction costs, and the derivatives of that cost
     4. objective     what a tree minimises, and the leaf weight and the gain that follow
     5. parameters    the choices that are left to the user
     6. rules         the formulas that growing a tree calls on, gathered in one class
     7. sketch        a few thresholds that are worth trying
     8. splits        the search for a node's best split
     9. sampling      which rows and columns a tree gets to see
    10. growing       from splits to a tree
    11. boosting      from trees to a model: `train`

Two short modules are about a finished model: `importance` and `early_stopping`.

Equations are numbered as in Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System" (2016),
here called the paper. Wherever a signature says `float`, a `Fraction` does as well.
"""
