"""Tells tables of data from those that only lay a page out."""

import numpy as np

from corpusmill.text.arrays import Array
from corpusmill.text.web import blocks as b
from corpusmill.text.web import vocabulary as v
from corpusmill.text.web.trees import nearest_marked

_MOST_BLOCKS_IN_A_CELL = 4
_MOST_BYTES_IN_A_CELL = 800


class Tables:
    def __init__(self, page: b.Page) -> None:
        kinds, parents, size = page.elements[:, b.KIND], page.parents, len(page.parents)
        self.table_of: Array = np.zeros(len(page.blocks), np.int32)
        """Each block's table of data, or 0."""
        if not np.count_nonzero(is_table := kinds == v.WHOLE_TABLE):
            return
        self._is_cell = (kinds == v.CELL) | (kinds == v.HEAD_CELL)
        self._tables = nearest_marked(parents, is_table)
        self.cell_of = nearest_marked(parents, self._is_cell)[page.owners]
        tables = np.where(self._tables[self.cell_of] == self._tables[page.owners], self._tables[self.cell_of], 0)
        if not tables.any():
            return
        lengths = page.blocks[:, b.END] - page.blocks[:, b.START]
        in_cell = np.bincount(self.cell_of, minlength=size)
        is_large = (in_cell > _MOST_BLOCKS_IN_A_CELL) | (
            np.bincount(self.cell_of, lengths, size) > _MOST_BYTES_IN_A_CELL
        )
        filled_in_row = np.bincount(parents[np.flatnonzero(in_cell)], minlength=size)
        is_data = np.zeros(size, np.bool_)
        is_data[self._tables[(filled_in_row > 1) & (kinds == v.ROW)]] = True
        is_data[tables[is_large[self.cell_of] | (page.flags & v.PREFORMATTED != 0) | (page.kinds == v.H1)]] = False
        is_data[self._tables[parents[kinds == v.WHOLE_TABLE]]] = False
        self.table_of = tables * is_data[tables]

    def cells_between(self, first_row: int, last_cell: int) -> list[int]:
        """Empty ones too."""
        return list((first_row + np.flatnonzero(self._is_cell[first_row : last_cell + 1])).tolist())
