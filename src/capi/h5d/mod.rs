//! H5D: creating, opening and reshaping datasets.

pub(super) mod chunks;
pub(super) mod queries;
pub(super) mod sources;
pub(super) mod transfer;

use std::path::Path;
use std::rc::Rc;

use h5keel_engine::properties::{DatasetCreation, Layout};
use h5keel_engine::{Dataset, Node, Scope};
use h5keel_format::Extent;
use h5keel_format::selection::{Coords, Dataspace};

use super::h5p::{AccessList, Builtin};
use super::h5t::TypeObject;
use super::location::{DatasetObject, Location};
use super::release::{Release, release};
use super::types::*;
use super::vlen::{MemoryManager, ProgramMemory};
use super::{ApiError, Context, Kind, Library, Major, Minor, Result, api_call, args, h5f, h5z};

impl Library {
    fn dataset(&self, id: hid_t) -> Result<Rc<DatasetObject>> {
        self.get(id)
    }

    fn dataset_access(&self, dapl: hid_t) -> Result<AccessList> {
        self.check_list(dapl, Builtin::DatasetAccess)?;
        self.settings(dapl)
    }
}

impl DatasetObject {
    /// Fails if the dataset at `location` is open with its external files elsewhere than in `directory`. A dataset has
    /// one such directory, so the data of the earlier identifier would go astray.
    pub(super) fn check_external_directory(lib: &Library, location: &Location, directory: &Path) -> Result<()> {
        let differs = |open: Rc<Self>| {
            let prefix = &open.access.model.external_file_prefix;
            open.is_at(&location.node) && h5f::search::external_directory(&location.file, prefix) != directory
        };
        if lib.ids_of(Kind::DATASET).into_iter().filter_map(|id| lib.find(id)).any(differs) {
            let text = "the dataset is already open with another prefix for its external files";
            return Err(ApiError::refused(Major::DATASET, Minor::CANTOPENOBJ, text));
        }
        Ok(())
    }

    fn is_at(&self, node: &Node) -> bool {
        Rc::ptr_eq(&self.dataset.node.file, &node.file) && self.dataset.node.addr == node.addr
    }
}

/// The arguments that say what a new dataset is.
struct Blueprint {
    datatype: Rc<TypeObject>,
    extent: Extent,
    creation: DatasetCreation,
}

impl Blueprint {
    fn new(lib: &Library, type_id: hid_t, space_id: hid_t, dcpl: hid_t) -> Result<Self> {
        let (datatype, extent) = (lib.get(type_id)?, lib.dataspace(space_id)?.extent().clone());
        let mut creation: DatasetCreation = lib.settings(dcpl)?;
        let is_chunked = creation.layout == Layout::Chunked && !creation.chunk.is_empty();
        if let Some(preludes) = h5z::Preludes::find(lib, &creation.pipeline).filter(|_| is_chunked) {
            let chunk = Dataspace::new(Extent::fixed(&creation.chunk));
            let lent = [lib.register_settings(Builtin::DatasetCreate, creation)?, lib.register_dataspace(chunk)];
            let edited = preludes.run(lent[0], type_id, lent[1]).and_then(|()| lib.settings(lent[0]));
            lent.into_iter().try_for_each(|id| lib.force_close(id))?;
            creation = edited?;
        }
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
    let minor = if release() >= Release::V1_14 { Minor::CANTCREATE } else { Minor::CANTINIT };
    outcome.synchronously(Major::DATASET, minor, "unable to synchronously create dataset")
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
    // SAFETY: the caller's contract.
    let (route, name) = (lib.route(loc_id, dapl)?, unsafe { args::name(name, "name") }?);
    let access = lib.dataset_access(dapl)?;
    let created = Blueprint::new(lib, what[0], what[1], what[2])
        .and_then(|blueprint| route.create(name, lcpl, |parent| Ok(blueprint.build(parent, name)?.node)));
    lib.register_dataset(unable_to_create(created)?, access)
}

unsafe fn open(lib: &Library, loc_id: hid_t, name: *const c_char, dapl: hid_t) -> Result<hid_t> {
    // SAFETY: the caller's contract.
    let (route, name) = (lib.route(loc_id, dapl)?, unsafe { args::name(name, "name") }?);
    let access = lib.dataset_access(dapl)?;
    let opened = route.find(name, Scope::Private).and_then(|found| lib.register_dataset(found, access));
    opened.synchronously(Major::DATASET, Minor::CANTOPENOBJ, "unable to synchronously open dataset")
}

/// `choose` is given each dimension's new size and its old one.
unsafe fn resize(lib: &Library, dset_id: hid_t, size: *const hsize_t, choose: fn(u64, u64) -> u64) -> Result<()> {
    let object = lib.dataset(dset_id)?;
    let old = Coords::from_slice(object.known_extent(lib)?.dims());
    // SAFETY: the caller's contract.
    let new = unsafe { args::array(size, old.len(), "size") }?;
    let dims: Coords = new.iter().zip(&old).map(|(new, old)| choose(*new, *old)).collect();
    let text = "unable to synchronously change a dataset's dimensions";
    object.set_extent(lib, &dims).synchronously(Major::DATASET, Minor::CANTSET, text)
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
        let (near, access) = (lib.location(loc_id)?, lib.dataset_access(dapl_id)?);
        let created = Blueprint::new(lib, type_id, space_id, dcpl_id).and_then(|blueprint| blueprint.build(&near, b""));
        let dataset = created.context(Major::DATASET, Minor::CANTINIT, "unable to create dataset")?;
        lib.register_dataset(near.unnamed(dataset.node), access)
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
    api_call("H5Dclose", |lib| {
        let stored = lib.dataset(dset_id)?.dataset.replay_if_fallible();
        lib.close::<DatasetObject>(dset_id).and(stored.map_err(Into::into))
    })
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
        lib.dataset(dset_id)?;
        h5f::flush_object(lib, dset_id).context(Major::DATASET, Minor::CANTFLUSH, "unable to flush dataset")
    })
}

/// Catches up with what another process has written to a file that is open to read.
#[unsafe(no_mangle)]
pub extern "C" fn H5Drefresh(dset_id: hid_t) -> herr_t {
    api_call("H5Drefresh", |lib| {
        let refreshed = lib.dataset(dset_id)?.refresh();
        refreshed.context(Major::DATASET, Minor::CANTLOAD, "unable to refresh dataset")
    })
}
