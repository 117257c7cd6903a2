//! H5O: copying objects.

use h5keel_engine::causes::Misuse;
use h5keel_engine::error::Error;
use h5keel_engine::{CopyOptions, Merging, Scope};

use crate::capi::failure::Failure;
use crate::capi::lists::{ObjectCopy, settings_of};
use crate::capi::objects::route_from;
use crate::capi::types::*;
use crate::capi::{Major, Minor, args};

const SHALLOW_HIERARCHY: c_uint = 0x01;
const EXPAND_SOFT_LINK: c_uint = 0x02;
const EXPAND_EXT_LINK: c_uint = 0x04;
const EXPAND_REFERENCE: c_uint = 0x08;
const WITHOUT_ATTR: c_uint = 0x10;
const MERGE_COMMITTED_DTYPE: c_uint = 0x40;

/// # Collective
/// Among the ranks of the destination.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Ocopy(
    src_loc_id: hid_t,
    src_name: *const c_char,
    dst_loc_id: hid_t,
    dst_name: *const c_char,
    ocpypl_id: hid_t,
    lcpl_id: hid_t,
) -> herr_t {
    const FAILURE: Failure = Failure::new(Major::OHDR, Minor::CANTCOPY, "unable to synchronously copy object");
    FAILURE.call("H5Ocopy", |lib| {
        // SAFETY: the export's contract.
        let (old, new) = unsafe { (args::name(src_name, "src_name")?, args::name(dst_name, "dst_name")?) };
        let source = route_from(lib, src_loc_id, H5P_DEFAULT)?;
        let destination = route_from(lib, dst_loc_id, H5P_DEFAULT)?;
        let list = settings_of::<ObjectCopy>(lib, ocpypl_id)?;
        let creation = settings_of(lib, lcpl_id)?;
        // SAFETY: the contract of `H5Pset_mcdt_search_cb`.
        let go_on = || match list.merge_search.function.map_or(0, |search| unsafe { search(list.merge_search.data) }) {
            answer @ (0 | 1) => Ok(answer == 0),
            _ => Err(Error::Invalid(Misuse::DatatypeSearchFailed)),
        };
        let has = |flag| list.flags & flag != 0;
        let options = CopyOptions {
            shallow: has(SHALLOW_HIERARCHY),
            expand_soft_links: has(EXPAND_SOFT_LINK),
            expand_external_links: has(EXPAND_EXT_LINK),
            expand_references: has(EXPAND_REFERENCE),
            without_attributes: has(WITHOUT_ATTR),
            merging: has(MERGE_COMMITTED_DTYPE).then_some(Merging { paths: &list.merge_paths, go_on: &go_on }),
            traversal: &source,
        };
        let original = source.find(old, Scope::Private)?;
        Ok(destination.prepare(new, &creation)?.copy_object(&original.node, &options)?)
    })
}
