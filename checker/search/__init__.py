"""The one general search for a legal order.

It sweeps over the returns, and places an operation only when a return forces it. What it carries
along are *configurations*: all that the future needs to know about one way to order the past.

A WRITE erases what came before it. So any write that was open when the last WRITE was placed is
*covered*: it can still be *hidden* just before that one, together with the covered reads of its
value, and the state is none the wiser. This spares the search from guessing which concurrent
writes to place early.

`greedy` follows one configuration. Where that gets stuck, `driver` goes back and has `frontier`
carry several, ever more and from ever further back. A history is invalid only if a sweep that
dropped no configuration gets stuck, on the whole or on a slice of it, or a shortcut proves it.
While the sweep is slow on a register with few values, it takes turns with `walk`.
"""
