"""Why a model failed. A cause is named only if it is shown, and is otherwise unknown.

Read the parts in this order:

    changes, first_tree             a change to the inputs, and a quick test of one
    parameters, rows, values        the changes to try, with `column_order`
    dropout, trainings              those for DART, an update and a projection
    trials, found, search           try them, and keep those that help
    cuts, digits, covers            signs of values and rows that no change restores
    defects, platforms, relatives   what the user could not have helped
    causes                          puts all these in order
"""
