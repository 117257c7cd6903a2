//! The predefined datatypes of HDF5 1.10 to 2.x, and the globals that hold their identifiers.

use std::ffi::{c_long, c_longlong, c_short};

use h5keel_format::datatype::ByteOrder::{Big, Little, Vax};
use h5keel_format::datatype::{ByteOrder, Datatype, FloatFields, ReferenceKind, Sign, Text};

use crate::capi::Kind;
use crate::capi::types::*;

const NATIVE: ByteOrder = ByteOrder::NATIVE;

fn signed<T>() -> Datatype {
    Datatype::native_integer(size_of::<T>() as u8, Sign::Signed)
}

fn unsigned<T>() -> Datatype {
    Datatype::native_integer(size_of::<T>() as u8, Sign::Unsigned)
}

fn complex(fields: FloatFields, order: ByteOrder) -> Option<Datatype> {
    Datatype::complex(Datatype::float(fields, order)).ok()
}

/// Defines [`Predefined`], and for each of its members the global `H5T_<NAME>_g`.
macro_rules! predefined {
    ($($name:ident = $datatype:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[allow(clippy::upper_case_acronyms)]
        pub enum Predefined {
            $($name,)*
        }

        pub fn predefined_datatype(index: usize) -> Option<Datatype> {
            Some(match [$(Predefined::$name,)*].get(index)? {
                $(Predefined::$name => $datatype,)*
            })
        }

        $(const _: () = {
            #[unsafe(export_name = concat!("H5T_", stringify!($name), "_g"))]
            static GLOBAL: GlobalId = GlobalId::new(Predefined::$name.id());
        };)*
    };
}

impl Predefined {
    pub const fn id(self) -> hid_t {
        Kind::DATATYPE.predefined(self as usize)
    }
}

predefined! {
    STD_I8LE = Datatype::integer(1, Sign::Signed, Little),
    STD_I8BE = Datatype::integer(1, Sign::Signed, Big),
    STD_I16LE = Datatype::integer(2, Sign::Signed, Little),
    STD_I16BE = Datatype::integer(2, Sign::Signed, Big),
    STD_I32LE = Datatype::integer(4, Sign::Signed, Little),
    STD_I32BE = Datatype::integer(4, Sign::Signed, Big),
    STD_I64LE = Datatype::integer(8, Sign::Signed, Little),
    STD_I64BE = Datatype::integer(8, Sign::Signed, Big),
    STD_U8LE = Datatype::integer(1, Sign::Unsigned, Little),
    STD_U8BE = Datatype::integer(1, Sign::Unsigned, Big),
    STD_U16LE = Datatype::integer(2, Sign::Unsigned, Little),
    STD_U16BE = Datatype::integer(2, Sign::Unsigned, Big),
    STD_U32LE = Datatype::integer(4, Sign::Unsigned, Little),
    STD_U32BE = Datatype::integer(4, Sign::Unsigned, Big),
    STD_U64LE = Datatype::integer(8, Sign::Unsigned, Little),
    STD_U64BE = Datatype::integer(8, Sign::Unsigned, Big),
    STD_B8LE = Datatype::bitfield(1, Little),
    STD_B8BE = Datatype::bitfield(1, Big),
    STD_B16LE = Datatype::bitfield(2, Little),
    STD_B16BE = Datatype::bitfield(2, Big),
    STD_B32LE = Datatype::bitfield(4, Little),
    STD_B32BE = Datatype::bitfield(4, Big),
    STD_B64LE = Datatype::bitfield(8, Little),
    STD_B64BE = Datatype::bitfield(8, Big),
    IEEE_F16LE = Datatype::float(FloatFields::F16, Little),
    IEEE_F16BE = Datatype::float(FloatFields::F16, Big),
    IEEE_F32LE = Datatype::float(FloatFields::F32, Little),
    IEEE_F32BE = Datatype::float(FloatFields::F32, Big),
    IEEE_F64LE = Datatype::float(FloatFields::F64, Little),
    IEEE_F64BE = Datatype::float(FloatFields::F64, Big),
    COMPLEX_IEEE_F16LE = complex(FloatFields::F16, Little)?,
    COMPLEX_IEEE_F16BE = complex(FloatFields::F16, Big)?,
    COMPLEX_IEEE_F32LE = complex(FloatFields::F32, Little)?,
    COMPLEX_IEEE_F32BE = complex(FloatFields::F32, Big)?,
    COMPLEX_IEEE_F64LE = complex(FloatFields::F64, Little)?,
    COMPLEX_IEEE_F64BE = complex(FloatFields::F64, Big)?,
    FLOAT_BFLOAT16LE = Datatype::float(FloatFields::BFLOAT16, Little),
    FLOAT_BFLOAT16BE = Datatype::float(FloatFields::BFLOAT16, Big),
    FLOAT_F8E4M3 = Datatype::float(FloatFields::ieee(4, 3), Little),
    FLOAT_F8E5M2 = Datatype::float(FloatFields::ieee(5, 2), Little),
    FLOAT_F6E2M3 = Datatype::float(FloatFields::ieee(2, 3), Little),
    FLOAT_F6E3M2 = Datatype::float(FloatFields::ieee(3, 2), Little),
    FLOAT_F4E2M1 = Datatype::float(FloatFields::ieee(2, 1), Little),
    VAX_F32 = Datatype::float(FloatFields { bias: 0x81, ..FloatFields::F32 }, Vax),
    VAX_F64 = Datatype::float(FloatFields { bias: 0x401, ..FloatFields::F64 }, Vax),
    UNIX_D32LE = Datatype::time(4, Little),
    UNIX_D32BE = Datatype::time(4, Big),
    UNIX_D64LE = Datatype::time(8, Little),
    UNIX_D64BE = Datatype::time(8, Big),
    C_S1 = Datatype::string(1, Text::C).ok()?,
    FORTRAN_S1 = Datatype::string(1, Text::FORTRAN).ok()?,
    STD_REF_OBJ = Datatype::reference(ReferenceKind::Object),
    STD_REF_DSETREG = Datatype::reference(ReferenceKind::Region),
    STD_REF = Datatype::reference(ReferenceKind::Any),
    NATIVE_SCHAR = signed::<i8>(),
    NATIVE_UCHAR = unsigned::<i8>(),
    NATIVE_SHORT = signed::<c_short>(),
    NATIVE_USHORT = unsigned::<c_short>(),
    NATIVE_INT = signed::<c_int>(),
    NATIVE_UINT = unsigned::<c_int>(),
    NATIVE_LONG = signed::<c_long>(),
    NATIVE_ULONG = unsigned::<c_long>(),
    NATIVE_LLONG = signed::<c_longlong>(),
    NATIVE_ULLONG = unsigned::<c_longlong>(),
    NATIVE_INT8 = signed::<i8>(),
    NATIVE_UINT8 = unsigned::<i8>(),
    NATIVE_INT16 = signed::<i16>(),
    NATIVE_UINT16 = unsigned::<i16>(),
    NATIVE_INT32 = signed::<i32>(),
    NATIVE_UINT32 = unsigned::<i32>(),
    NATIVE_INT64 = signed::<i64>(),
    NATIVE_UINT64 = unsigned::<i64>(),
    NATIVE_INT_LEAST8 = signed::<i8>(),
    NATIVE_UINT_LEAST8 = unsigned::<i8>(),
    NATIVE_INT_LEAST16 = signed::<i16>(),
    NATIVE_UINT_LEAST16 = unsigned::<i16>(),
    NATIVE_INT_LEAST32 = signed::<i32>(),
    NATIVE_UINT_LEAST32 = unsigned::<i32>(),
    NATIVE_INT_LEAST64 = signed::<i64>(),
    NATIVE_UINT_LEAST64 = unsigned::<i64>(),
    NATIVE_INT_FAST8 = signed::<i8>(),
    NATIVE_UINT_FAST8 = unsigned::<i8>(),
    NATIVE_INT_FAST16 = signed::<c_long>(),
    NATIVE_UINT_FAST16 = unsigned::<c_long>(),
    NATIVE_INT_FAST32 = signed::<c_long>(),
    NATIVE_UINT_FAST32 = unsigned::<c_long>(),
    NATIVE_INT_FAST64 = signed::<i64>(),
    NATIVE_UINT_FAST64 = unsigned::<i64>(),
    NATIVE_HADDR = unsigned::<haddr_t>(),
    NATIVE_HSIZE = unsigned::<hsize_t>(),
    NATIVE_HSSIZE = signed::<hssize_t>(),
    NATIVE_HERR = signed::<herr_t>(),
    NATIVE_HBOOL = unsigned::<hbool_t>(),
    NATIVE_B8 = Datatype::bitfield(1, NATIVE),
    NATIVE_B16 = Datatype::bitfield(2, NATIVE),
    NATIVE_B32 = Datatype::bitfield(4, NATIVE),
    NATIVE_B64 = Datatype::bitfield(8, NATIVE),
    NATIVE_OPAQUE = Datatype::opaque(1, b"").ok()?,
    NATIVE_FLOAT16 = Datatype::float(FloatFields::F16, NATIVE),
    NATIVE_FLOAT = Datatype::float(FloatFields::F32, NATIVE),
    NATIVE_FLOAT_COMPLEX = complex(FloatFields::F32, NATIVE)?,
    NATIVE_DOUBLE = Datatype::float(FloatFields::F64, NATIVE),
    NATIVE_DOUBLE_COMPLEX = complex(FloatFields::F64, NATIVE)?,
    NATIVE_LDOUBLE = Datatype::float(FloatFields::LONG_DOUBLE, NATIVE),
    NATIVE_LDOUBLE_COMPLEX = complex(FloatFields::LONG_DOUBLE, NATIVE)?,
}
