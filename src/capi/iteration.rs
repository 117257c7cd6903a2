//! The arguments of the calls that list links or attributes in an order.

use h5keel_engine::error::Error;
use h5keel_engine::{Direction, Indexing, Key};

use super::types::*;
use super::{ApiError, Result, args};

pub fn indexing(idx_type: H5_index_t, order: H5_iter_order_t) -> Result<Indexing> {
    let directions = [
        (H5_ITER_INC, Direction::Increasing),
        (H5_ITER_DEC, Direction::Decreasing),
        (H5_ITER_NATIVE, Direction::Native),
    ];
    Ok(Indexing {
        key: args::choice(idx_type, &[(H5_INDEX_NAME, Key::Name), (H5_INDEX_CRT_ORDER, Key::Creation)], "idx_type")?,
        direction: args::choice(order, &directions, "order")?,
    })
}

/// Calls `each` with the indexes from `*next` up to `count` until it returns other than zero, and returns that.
///
/// # Safety
/// `next` is null or valid.
pub unsafe fn iterate(count: u64, next: *mut hsize_t, mut each: impl FnMut(u64) -> Result<herr_t>) -> Result<herr_t> {
    // SAFETY: the caller's contract.
    let first = unsafe { next.as_ref() }.copied().unwrap_or(0);
    if first > 0 && first >= count {
        return Err(Error::PastLast { index: first, count }.into());
    }
    let (mut index, mut status) = (first, 0);
    while index < count && status == 0 {
        (status, index) = (each(index)?, index + 1);
    }
    // SAFETY: the caller's contract.
    unsafe { args::put_optional(next, index) };
    ApiError::check_callback("iteration", status)
}
