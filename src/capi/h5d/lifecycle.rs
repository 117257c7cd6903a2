//! H5D: creating, opening and reshaping datasets.

use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Layout};
use h5keel_engine::{Dataset, Scope};
use h5keel_format::datatype::{Class, Datatype};
use h5keel_format::filter::{Filter, Pipeline};
use h5keel_format::selection::{Coords, Dataspace};
use h5keel_format::{Extent, SharedExtent};

use crate::capi::files::Location;
use crate::capi::filters::Preludes;
use crate::capi::h5f::flush_object;
use crate::capi::h5p::fill::apply_registered_conversion;
use crate::capi::lists::{AccessList, Builtin, MemoryManager, check_list, register_settings, settings_of};
use crate::capi::objects::{
    DatasetIds, DatasetObject, TypeObject, dataset_of, dataspace_of, location_of, register_dataset, register_dataspace,
    route_from,
};
use crate::capi::release::{Release, release};
use crate::capi::types::*;
use crate::capi::vlen::ProgramMemory;
use crate::capi::{Context, Library, Major, Minor, Result, api_call, args};

fn dataset_access(lib: &Library, dapl: hid_t) -> Result<AccessList> {
    check_list(lib, dapl, Builtin::DatasetAccess)?;
    settings_of(lib, dapl)
}

/// The arguments that say what a new dataset is.
struct Blueprint {
    datatype: Rc<TypeObject>,
    extent: SharedExtent,
    creation: DatasetCreation,
}

/// Stock lets a program use one list with optional filters for all its datasets, and passes over them for these.
fn has_no_use_for_filters(datatype: &Datatype, extent: &Extent) -> bool {
    extent.rank() == 0 || matches!(datatype.class(), Class::Sequence { .. } | Class::VarString { .. })
}

impl Blueprint {
    fn new(lib: &Library, type_id: hid_t, space_id: hid_t, dcpl: hid_t, access: &AccessList) -> Result<Self> {
        let datatype: Rc<TypeObject> = lib.get(type_id)?;
        let extent = dataspace_of(lib, space_id)?.into_extent();
        let mut creation: DatasetCreation = settings_of(lib, dcpl)?;
        let is_chunked = creation.layout == Layout::Chunked && !creation.chunk.is_empty();
        if is_chunked {
            access.dataset.check_append_boundary(&extent)?;
        } else if has_no_use_for_filters(&datatype.datatype(), &extent)
            && creation.pipeline.0.iter().all(Filter::is_optional)
        {
            creation.pipeline = Pipeline::default();
        }
        if let Some(preludes) = Preludes::find(lib, &creation.pipeline).filter(|_| is_chunked) {
            let chunk = Dataspace::new(Extent::fixed(&creation.chunk));
            let lent = [register_settings(lib, Builtin::DatasetCreate, creation)?, register_dataspace(lib, chunk)];
            let edited = preludes.run(lent[0], type_id, lent[1]).and_then(|()| settings_of(lib, lent[0]));
            lent.into_iter().try_for_each(|id| lib.force_close(id))?;
            creation = edited?;
        }
        apply_registered_conversion(lib, &mut creation.fill, &datatype.datatype())?;
        Ok(Self { datatype, extent, creation })
    }

    /// # Structural
    /// In the file of `near`, which takes a copy of a datatype that another file has committed.
    fn build(&self, near: &Location, name: &[u8]) -> Result<Dataset> {
        // SAFETY: the list owns what its fill value leads to.
        let memory = unsafe { ProgramMemory::new(MemoryManager::default()) };
        let datatype = (&self.datatype.datatype(), self.datatype.address_in(&near.node));
        Ok(Dataset::create(&near.node, name, datatype, &self.extent, &self.creation, Some(&memory))?)
    }
}

fn unable_to_create<T>(outcome: Result<T>) -> Result<T> {
    // Finding the caller's release takes the loader's lock, which a success should not pay for.
    outcome.or_else(|failure| {
        let minor = if release() >= Release::V1_14 { Minor::CANTCREATE } else { Minor::CANTINIT };
        Err(failure).synchronously(Major::DATASET, minor, "unable to synchronously create dataset")
    })
}

/// `what` is the datatype, the dataspace and the creation list.
unsafe fn create(
    lib: &Library,
    loc_id: hid_t,
    name: *const c_char,
    what: [hid_t; 3],
    lcpl: hid_t,
    dapl: hid_t,
) -> Result<hid_t> {
    let route = route_from(lib, loc_id, dapl)?;
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "name") }?;
    let access = dataset_access(lib, dapl)?;
    let created = Blueprint::new(lib, what[0], what[1], what[2], &access).and_then(|blueprint| {
        route.create(name, &settings_of(lib, lcpl)?, |parent| Ok(blueprint.build(parent, name)?.node))
    });
    register_dataset(lib, unable_to_create(created)?, access)
}

unsafe fn open(lib: &Library, loc_id: hid_t, name: *const c_char, dapl: hid_t) -> Result<hid_t> {
    let route = route_from(lib, loc_id, dapl)?;
    // SAFETY: the caller's contract.
    let name = unsafe { args::name(name, "name") }?;
    let access = dataset_access(lib, dapl)?;
    let opened = route.find(name, Scope::Private).and_then(|found| register_dataset(lib, found, access));
    opened.synchronously(Major::DATASET, Minor::CANTOPENOBJ, "unable to synchronously open dataset")
}

/// `choose` is given each dimension's new size and its old one.
unsafe fn resize(lib: &Library, dset_id: hid_t, size: *const hsize_t, choose: fn(u64, u64) -> u64) -> Result<()> {
    let object = dataset_of(lib, dset_id)?;
    let old = Coords::from_slice(object.open.known_extent(&DatasetIds(lib))?.dims());
    // SAFETY: the caller's contract.
    let new = unsafe { args::array(size, old.len(), "size") }?;
    let dims: Coords = new.iter().zip(&old).map(|(new, old)| choose(*new, *old)).collect();
    let text = "unable to synchronously change a dataset's dimensions";
    object.open.set_extent(&DatasetIds(lib), &dims).synchronously(Major::DATASET, Minor::CANTSET, text)
}

/// Creates a dataset and links it. All ranks of a parallel file make the same call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dcreate2(
    loc_id: hid_t,
    name: *const c_char,
    type_id: hid_t,
    space_id: hid_t,
    lcpl_id: hid_t,
    dcpl_id: hid_t,
    dapl_id: hid_t,
) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5Dcreate2", |lib| unsafe { create(lib, loc_id, name, [type_id, space_id, dcpl_id], lcpl_id, dapl_id) })
}

/// `H5Dcreate2` with the default link and access lists.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dcreate1(
    loc_id: hid_t,
    name: *const c_char,
    type_id: hid_t,
    space_id: hid_t,
    dcpl_id: hid_t,
) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5Dcreate1", |lib| unsafe {
        create(lib, loc_id, name, [type_id, space_id, dcpl_id], H5P_DEFAULT, H5P_DEFAULT)
    })
}

/// Creates a dataset that nothing links to.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dcreate_anon(
    loc_id: hid_t,
    type_id: hid_t,
    space_id: hid_t,
    dcpl_id: hid_t,
    dapl_id: hid_t,
) -> hid_t {
    api_call("H5Dcreate_anon", |lib| {
        let near = location_of(lib, loc_id)?;
        let access = dataset_access(lib, dapl_id)?;
        let created =
            Blueprint::new(lib, type_id, space_id, dcpl_id, &access).and_then(|blueprint| blueprint.build(&near, b""));
        let dataset = created.context(Major::DATASET, Minor::CANTINIT, "unable to create dataset")?;
        register_dataset(lib, near.unnamed(dataset.node), access)
    })
}

/// Opens a dataset. One rank may do so alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dopen2(loc_id: hid_t, name: *const c_char, dapl_id: hid_t) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5Dopen2", |lib| unsafe { open(lib, loc_id, name, dapl_id) })
}

/// `H5Dopen2` with the default access list.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dopen1(loc_id: hid_t, name: *const c_char) -> hid_t {
    // SAFETY: `name` is null or a string.
    api_call("H5Dopen1", |lib| unsafe { open(lib, loc_id, name, H5P_DEFAULT) })
}

/// Grows or shrinks a chunked dataset. All ranks of a parallel file make the same call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dset_extent(dset_id: hid_t, size: *const hsize_t) -> herr_t {
    // SAFETY: `size` is null or has a value for each dimension.
    api_call("H5Dset_extent", |lib| unsafe { resize(lib, dset_id, size, |new, _| new) })
}

/// Closes a dataset. One rank may do so alone.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dclose(dset_id: hid_t) -> herr_t {
    api_call("H5Dclose", |lib| lib.close::<DatasetObject>(dset_id))
}

/// `H5Dset_extent` that never shrinks a dimension.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Dextend(dset_id: hid_t, size: *const hsize_t) -> herr_t {
    // SAFETY: `size` is null or has a value for each dimension.
    api_call("H5Dextend", |lib| unsafe { resize(lib, dset_id, size, u64::max) })
}

/// Commits the dataset's file. Collective for a parallel one.
#[unsafe(no_mangle)]
pub extern "C" fn H5Dflush(dset_id: hid_t) -> herr_t {
    api_call("H5Dflush", |lib| {
        dataset_of(lib, dset_id)?;
        flush_object(lib, dset_id).context(Major::DATASET, Minor::CANTFLUSH, "unable to flush dataset")
    })
}

/// Catches up with what another process has written to a file that is open to read.
#[unsafe(no_mangle)]
pub extern "C" fn H5Drefresh(dset_id: hid_t) -> herr_t {
    api_call("H5Drefresh", |lib| {
        let refreshed = dataset_of(lib, dset_id)?.open.refresh();
        refreshed.context(Major::DATASET, Minor::CANTLOAD, "unable to refresh dataset")
    })
}
