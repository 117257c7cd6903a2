//! What the identifiers of files, objects, datatypes and dataspaces name, and how a call gets from one to its object.

mod attribute;
mod dataset;
mod datatype;
mod file;
mod group;
mod link_class;
mod places;
mod predefined;
mod reference;
mod route;
mod space;

pub use self::attribute::{AttributeObject, openings_of, register_attribute};
pub use self::dataset::{ChunkList, DatasetIds, DatasetObject, dataset_of, register_dataset};
pub use self::datatype::{
    Access, TypeObject, datatype_of, edit_datatype, open_committed_type, register_datatype, register_stored_type,
    replace_datatype, with_datatype_ids,
};
pub use self::file::{FileObject, containing_file, file_of, id_of_file, kept_location_of, location_of};
pub use self::group::{GroupObject, register_group};
pub use self::link_class::{H5L_class_t, LinkClasses, unregistered};
pub use self::places::{ObjectIds, open_places, place_of};
pub use self::predefined::Predefined;
pub use self::reference::{H5R_ref_t, HeldReference};
pub use self::route::{locate, route_from};
pub use self::space::{
    H5S_NULL, H5S_SCALAR, H5S_SIMPLE, H5S_class_t, SpaceObject, dataspace_of, register_dataspace, sequences,
    space_copy, space_of,
};
