"""Rules that are learnt from one change and applied elsewhere, if the gate agrees."""
