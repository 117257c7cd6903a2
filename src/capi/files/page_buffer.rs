//! Stock's rules for the size of a page buffer. Nothing passes through one here, but a program that is refused by
//! stock should not seem to work, and programs ask what size they were given.

use h5keel_engine::properties::Driver;
use h5keel_format::message::FileSpaceInfo;

use crate::capi::lists::FileAccessList;
use crate::capi::release::version;
use crate::capi::{ApiError, Major, Minor, Result};

/// From this version on, opening a file raises a buffer that is too small to one page.
const RAISES: [u32; 3] = [1, 14, 4];

/// The size that was asked for. A parallel file ignores it, since its ranks must not fail apart.
fn requested(list: &FileAccessList) -> Option<u64> {
    Some(list.caches.page_buffer_size as u64).filter(|size| *size > 0 && list.engine.driver != Driver::Mpi)
}

fn refusal(text: &'static str) -> ApiError {
    ApiError::refused(Major::FILE, Minor::CANTINIT, text)
}

fn too_small() -> ApiError {
    refusal("the page buffer is smaller than the file's page size")
}

/// Comes before a file is created, so that a refusal truncates nothing.
pub fn check_page_buffer_of_new(list: &FileAccessList, space: &FileSpaceInfo) -> Result<()> {
    match requested(list) {
        Some(_) if space.strategy != FileSpaceInfo::PAGED => {
            Err(refusal("a page buffer needs the paged file space strategy"))
        }
        Some(size) if size < space.page_size => Err(too_small()),
        _ => Ok(()),
    }
}

/// Makes the buffer a whole number of pages. A file that was asked to be paged no longer says so once h5keel has
/// written it, so only its page size counts.
pub fn fit_page_buffer(list: &mut FileAccessList, space: Option<FileSpaceInfo>) -> Result<()> {
    let page = space.unwrap_or(FileSpaceInfo::DEFAULT).page_size.max(1);
    let Some(size) = requested(list) else { return Ok(()) };
    if size < page && space.is_some() && version() < RAISES {
        return Err(too_small());
    }
    list.caches.page_buffer_size = (size - size % page).max(page) as usize;
    Ok(())
}
