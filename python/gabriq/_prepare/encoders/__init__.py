"""One encoder for each kind of column. None of them sees a label.

An encoder's ``fit_transform`` learns from a column and gives its `Block`; ``transform``
gives new rows' coordinates in the same space.
"""
