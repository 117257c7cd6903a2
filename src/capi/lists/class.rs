//! Property list classes: HDF5's own, and those that a program derives from them.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::iter;
use std::rc::Rc;

use super::callback::Callback;
use super::properties::Properties;
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object};

/// Defines [`Builtin`], and the globals that name each class and its default list.
macro_rules! classes {
    ($($variant:ident($name:literal, $parent:expr): $class:ident $(, $list:ident)?;)*) => {
        /// One of HDF5's own classes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static CStr {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn parent(self) -> Option<Self> {
                match self {
                    $(Self::$variant => $parent,)*
                }
            }
        }

        $(
            #[unsafe(no_mangle)]
            static $class: GlobalId = GlobalId::new(Builtin::$variant.class_id());
            $(
                #[unsafe(no_mangle)]
                static $list: GlobalId = GlobalId::new(Builtin::$variant.default_list());
            )?
        )*
    };
}

classes! {
    Root(c"root", None): H5P_CLS_ROOT_ID_g;
    ObjectCreate(c"object create", Some(Self::Root)): H5P_CLS_OBJECT_CREATE_ID_g;
    GroupCreate(c"group create", Some(Self::ObjectCreate)): H5P_CLS_GROUP_CREATE_ID_g, H5P_LST_GROUP_CREATE_ID_g;
    FileCreate(c"file create", Some(Self::GroupCreate)): H5P_CLS_FILE_CREATE_ID_g, H5P_LST_FILE_CREATE_ID_g;
    DatasetCreate(c"dataset create", Some(Self::ObjectCreate)): H5P_CLS_DATASET_CREATE_ID_g, H5P_LST_DATASET_CREATE_ID_g;
    DatatypeCreate(c"datatype create", Some(Self::ObjectCreate)): H5P_CLS_DATATYPE_CREATE_ID_g, H5P_LST_DATATYPE_CREATE_ID_g;
    MapCreate(c"map create", Some(Self::ObjectCreate)): H5P_CLS_MAP_CREATE_ID_g, H5P_LST_MAP_CREATE_ID_g;
    StringCreate(c"string create", Some(Self::Root)): H5P_CLS_STRING_CREATE_ID_g;
    AttributeCreate(c"attribute create", Some(Self::StringCreate)): H5P_CLS_ATTRIBUTE_CREATE_ID_g, H5P_LST_ATTRIBUTE_CREATE_ID_g;
    LinkCreate(c"link create", Some(Self::StringCreate)): H5P_CLS_LINK_CREATE_ID_g, H5P_LST_LINK_CREATE_ID_g;
    LinkAccess(c"link access", Some(Self::Root)): H5P_CLS_LINK_ACCESS_ID_g, H5P_LST_LINK_ACCESS_ID_g;
    GroupAccess(c"group access", Some(Self::LinkAccess)): H5P_CLS_GROUP_ACCESS_ID_g, H5P_LST_GROUP_ACCESS_ID_g;
    DatasetAccess(c"dataset access", Some(Self::LinkAccess)): H5P_CLS_DATASET_ACCESS_ID_g, H5P_LST_DATASET_ACCESS_ID_g;
    DatatypeAccess(c"datatype access", Some(Self::LinkAccess)): H5P_CLS_DATATYPE_ACCESS_ID_g, H5P_LST_DATATYPE_ACCESS_ID_g;
    AttributeAccess(c"attribute access", Some(Self::LinkAccess)): H5P_CLS_ATTRIBUTE_ACCESS_ID_g, H5P_LST_ATTRIBUTE_ACCESS_ID_g;
    MapAccess(c"map access", Some(Self::LinkAccess)): H5P_CLS_MAP_ACCESS_ID_g, H5P_LST_MAP_ACCESS_ID_g;
    FileAccess(c"file access", Some(Self::Root)): H5P_CLS_FILE_ACCESS_ID_g, H5P_LST_FILE_ACCESS_ID_g;
    ReferenceAccess(c"reference access", Some(Self::FileAccess)): H5P_CLS_REFERENCE_ACCESS_ID_g, H5P_LST_REFERENCE_ACCESS_ID_g;
    FileMount(c"file mount", Some(Self::Root)): H5P_CLS_FILE_MOUNT_ID_g, H5P_LST_FILE_MOUNT_ID_g;
    Transfer(c"data transfer", Some(Self::Root)): H5P_CLS_DATASET_XFER_ID_g, H5P_LST_DATASET_XFER_ID_g;
    ObjectCopy(c"object copy", Some(Self::Root)): H5P_CLS_OBJECT_COPY_ID_g, H5P_LST_OBJECT_COPY_ID_g;
    VolInitialize(c"VOL initialization", Some(Self::Root)): H5P_CLS_VOL_INITIALIZE_ID_g, H5P_LST_VOL_INITIALIZE_ID_g;
}

impl Builtin {
    pub const fn class_id(self) -> hid_t {
        Kind::PROPERTY_CLASS.predefined(self as usize)
    }

    /// The list that `H5P_DEFAULT` stands for.
    pub const fn default_list(self) -> hid_t {
        Kind::PROPERTY_LIST.predefined(self as usize)
    }

    pub fn is_a(self, ancestor: Self) -> bool {
        iter::successors(Some(self), |class| class.parent()).any(|class| class == ancestor)
    }
}

pub type H5P_cls_create_func_t = Option<unsafe extern "C" fn(prop_id: hid_t, data: *mut c_void) -> herr_t>;
pub type H5P_cls_copy_func_t = Option<unsafe extern "C" fn(new_id: hid_t, old_id: hid_t, data: *mut c_void) -> herr_t>;
pub type H5P_cls_close_func_t = H5P_cls_create_func_t;

#[derive(Clone)]
pub struct Class {
    /// The class itself, or the nearest of its ancestors that is HDF5's own.
    pub builtin: Builtin,
    pub derived: Option<Derived>,
    /// What `H5Pregister` has added, for each new list to start with.
    pub properties: RefCell<Properties>,
}

#[derive(Clone, PartialEq)]
pub struct Derived {
    pub name: CString,
    pub parent: Option<Rc<Class>>,
    pub create: Callback<H5P_cls_create_func_t>,
    pub copy: Callback<H5P_cls_copy_func_t>,
    pub close: Callback<H5P_cls_close_func_t>,
}

impl Object for Class {
    const KIND: Kind = Kind::PROPERTY_CLASS;

    fn predefined(index: usize) -> Option<Self> {
        Some(Self { builtin: *Builtin::ALL.get(index)?, derived: None, properties: RefCell::default() })
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Self) -> bool {
        // Comparing properties runs the program's code, which a class and itself give no cause for.
        std::ptr::eq(self, other)
            || self.builtin == other.builtin
                && self.derived == other.derived
                && (self.derived.is_none() || self.properties == other.properties)
    }
}

impl Class {
    pub fn name(&self) -> &CStr {
        self.derived.as_ref().map_or(self.builtin.name(), |derived| &derived.name)
    }

    pub fn parent(&self, lib: &Library) -> Option<Rc<Self>> {
        match &self.derived {
            Some(derived) => derived.parent.clone(),
            None => lib.find(self.builtin.parent()?.class_id()),
        }
    }

    /// The class, then its ancestors.
    pub fn lineage(self: &Rc<Self>, lib: &Library) -> impl Iterator<Item = Rc<Self>> {
        iter::successors(Some(self.clone()), |class| class.parent(lib))
    }

    /// The properties registered with the class and its ancestors. The nearest wins a name.
    pub fn inherited_properties(self: &Rc<Self>, lib: &Library) -> Properties {
        let mut all = Properties::new();
        for class in self.lineage(lib) {
            for (name, property) in &*class.properties.borrow() {
                all.entry(name.clone()).or_insert_with(|| property.clone());
            }
        }
        all
    }
}
