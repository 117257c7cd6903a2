//! Property list classes: HDF5's own, and those that a program derives from them.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::iter;
use std::rc::Rc;

use super::Callback;
use super::generic::Properties;
use crate::capi::types::*;
use crate::capi::{Kind, Library, Object, Result, api_call, args};

/// Defines [`Builtin`], and the globals that name each class and its default list.
macro_rules! classes {
    ($($variant:ident($name:literal, $parent:expr): $class:ident $(, $list:ident)?;)*) => {
        /// One of HDF5's own classes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Builtin {
            $($variant,)*
        }

        impl Builtin {
            pub(super) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(super) fn name(self) -> &'static CStr {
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

    pub(super) fn is_a(self, ancestor: Self) -> bool {
        iter::successors(Some(self), |class| class.parent()).any(|class| class == ancestor)
    }
}

pub type H5P_cls_create_func_t = Option<unsafe extern "C" fn(prop_id: hid_t, data: *mut c_void) -> herr_t>;
pub type H5P_cls_copy_func_t = Option<unsafe extern "C" fn(new_id: hid_t, old_id: hid_t, data: *mut c_void) -> herr_t>;
pub type H5P_cls_close_func_t = H5P_cls_create_func_t;

#[derive(Clone)]
pub(super) struct Class {
    /// The class itself, or the nearest of its ancestors that is HDF5's own.
    pub builtin: Builtin,
    pub derived: Option<Derived>,
    /// What `H5Pregister` has added, for each new list to start with.
    pub properties: RefCell<Properties>,
}

#[derive(Clone, PartialEq)]
pub(super) struct Derived {
    name: CString,
    parent: Option<Rc<Class>>,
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
        self.builtin == other.builtin
            && self.derived == other.derived
            && (self.derived.is_none() || self.properties == other.properties)
    }
}

impl Class {
    pub fn name(&self) -> &CStr {
        self.derived.as_ref().map_or(self.builtin.name(), |derived| &derived.name)
    }

    fn parent(&self, lib: &Library) -> Option<Rc<Self>> {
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

/// Derives a class of property list, with functions to run when a list of it is created, copied or closed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn H5Pcreate_class(
    parent: hid_t,
    name: *const c_char,
    create: H5P_cls_create_func_t,
    create_data: *mut c_void,
    copy: H5P_cls_copy_func_t,
    copy_data: *mut c_void,
    close: H5P_cls_close_func_t,
    close_data: *mut c_void,
) -> hid_t {
    api_call("H5Pcreate_class", |lib| {
        let parent = (parent != H5P_DEFAULT).then(|| lib.get::<Class>(parent)).transpose()?;
        let builtin = parent.as_ref().map_or(Builtin::Root, |parent| parent.builtin);
        let derived = Derived {
            // SAFETY: `name` is null or a string.
            name: unsafe { args::nonempty_string(name, "name") }?.into(),
            parent,
            create: Callback::checked(create, create_data, "create_data")?,
            copy: Callback::checked(copy, copy_data, "copy_data")?,
            close: Callback::checked(close, close_data, "close_data")?,
        };
        Ok(lib.register(Class { builtin, derived: Some(derived), properties: RefCell::default() }))
    })
}

impl<F> Callback<Option<F>> {
    /// Refuses data without a function, as stock HDF5 does.
    pub(super) fn checked(function: Option<F>, data: *mut c_void, name: &'static str) -> Result<Self> {
        super::require(function.is_some() || data.is_null(), name, "there is no callback to give it to")?;
        Ok(Self { function, data })
    }
}

/// Closes a class. Its lists and subclasses stay usable.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pclose_class(plist_id: hid_t) -> herr_t {
    api_call("H5Pclose_class", |lib| lib.close::<Class>(plist_id))
}

/// Returns the name of a class, for the caller to free.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_class_name(pclass_id: hid_t) -> *mut c_char {
    api_call("H5Pget_class_name", |lib| args::allocated_string(lib.get::<Class>(pclass_id)?.name().to_bytes()))
}

/// Returns a new identifier for the parent of a class.
#[unsafe(no_mangle)]
pub extern "C" fn H5Pget_class_parent(pclass_id: hid_t) -> hid_t {
    api_call("H5Pget_class_parent", |lib| {
        let parent = lib.get::<Class>(pclass_id)?.parent(lib);
        Ok(lib.register_shared(parent.ok_or(super::list::not_found("the class has no parent"))?))
    })
}
