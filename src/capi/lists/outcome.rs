//! What a data transfer list tells of the last call that used it, in the terms of stock HDF5.

use h5keel_engine::properties::{Holding, Manner, TransferReport};

use crate::capi::types::*;

/// `H5D_mpio_actual_io_mode_t`.
const CHUNK_COLLECTIVE: c_int = 0x2;
const CONTIGUOUS_COLLECTIVE: c_int = 0x4;

/// `H5D_mpio_no_collective_cause_t`.
const SET_INDEPENDENT: u32 = 0x01;
const NOT_SIMPLE_OR_SCALAR: u32 = 0x10;
const NOT_CONTIGUOUS_OR_CHUNKED: u32 = 0x20;
const ERROR_WHILE_CHECKING: u32 = 0x80;

/// The kinds of I/O that `H5Pget_actual_selection_io_mode` tells apart.
const SCALAR_IO: u32 = 0x1;
const VECTOR_IO: u32 = 0x2;
const SELECTION_IO: u32 = 0x4;

/// The `H5D_SEL_IO_*` causes.
const DISABLED_BY_API: u32 = 0x01;
const NO_SELECTION_FOR_LAYOUT: u32 = 0x02;
const NO_SELECTION_IN_DRIVER: u32 = 0x08;
const NO_SELECTION_WITH_FILTERS: u32 = 0x20;

/// `H5D_SELECTION_IO_MODE_OFF`.
const SELECTION_IO_OFF: c_int = 1;

/// Each is a set of bits, to which every dataset of a call adds its own.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct TransferOutcome {
    pub io_mode: c_int,
    pub no_collective_cause: u32,
    pub selection_io_mode: u32,
    pub no_selection_io_cause: u32,
}

impl TransferOutcome {
    /// `selection_io` is what `H5Pset_selection_io` set.
    pub fn add(&mut self, report: TransferReport, selection_io: c_int) {
        let TransferReport { manner, holding, is_parallel, is_null, has_moved_data } = report;
        let bit = |is_so: bool, bit: u32| if is_so { bit } else { 0 };
        let is_elsewhere = matches!(holding, Holding::Compact | Holding::Virtual);

        let not_collective = bit(manner == Manner::Independent, SET_INDEPENDENT)
            | bit(manner == Manner::Apart, ERROR_WHILE_CHECKING)
            | bit(is_parallel && is_null, NOT_SIMPLE_OR_SCALAR)
            | bit(is_parallel && is_elsewhere, NOT_CONTIGUOUS_OR_CHUNKED);
        self.no_collective_cause |= not_collective;
        self.io_mode |= match holding {
            _ if not_collective != 0 => 0,
            Holding::Contiguous => CONTIGUOUS_COLLECTIVE,
            _ => CHUNK_COLLECTIVE,
        };

        let has_filters = holding == Holding::FilteredChunks;
        let is_off = selection_io == SELECTION_IO_OFF;
        // What one rank moves alone is taken apart into runs, each of which is one call on the storage.
        let is_by_runs = not_collective != 0;
        self.no_selection_io_cause |= bit(is_off, DISABLED_BY_API)
            | bit(is_elsewhere, NO_SELECTION_FOR_LAYOUT)
            | bit(has_filters && has_moved_data, NO_SELECTION_WITH_FILTERS)
            | bit(is_by_runs && !(is_off || is_elsewhere || has_filters), NO_SELECTION_IN_DRIVER);
        self.selection_io_mode |= match holding {
            _ if !has_moved_data => 0,
            // The ranks place and write a round's chunks as one list.
            Holding::FilteredChunks if !is_by_runs => VECTOR_IO,
            Holding::Contiguous | Holding::Chunks if is_parallel && !is_off => {
                SELECTION_IO | bit(is_by_runs, SCALAR_IO)
            }
            _ => SCALAR_IO,
        };
    }

    /// Whether chunks were moved collectively. They then always move together, as in `H5D_MPIO_LINK_CHUNK`.
    pub fn has_linked_chunks(&self) -> bool {
        self.io_mode & CHUNK_COLLECTIVE != 0
    }
}
