! Tables, images, palettes and dimension scales. Each of their modules also gives all of hdf5.
program fortran_high_level
  use h5tb
  use h5im
  use h5ds
  implicit none
  integer(hid_t) :: file
  integer :: status

  call h5open_f(status)
  call h5fcreate_f('high_level.h5', h5f_acc_trunc_f, file, status)
  call table_by_fields
  call table_of_records
  call images
  call scales
  call h5fclose_f(file, status)
contains
  subroutine table_by_fields
    integer(hsize_t), parameter :: first = 0, count = 3
    integer(hid_t) :: text
    integer(hsize_t) :: fields, records
    integer(size_t) :: sizes(4), offsets(4), record_size, longest
    character(12) :: names(4)
    character(6) :: words(3)
    integer :: numbers(3)
    real(8) :: reals(3)
    real(4) :: singles(3)

    call h5tcopy_f(h5t_native_character, text, status)
    call h5tset_size_f(text, 6_size_t, status)
    names(:3) = [character(12) :: 'word', 'number', 'temperature']
    call h5tbmake_table_f('A title  ', file, 'fields', 3_hsize_t, count, 24_size_t, names, [0_size_t, 8_size_t, 16_size_t], &
                          [text, h5t_native_integer, h5t_native_double], 2_hsize_t, 1, status)
    call h5tbwrite_field_name_f(file, 'fields', 'word ', first, count, 6_size_t, ['one   ', 'two   ', 'eleven'], status)
    call h5tbwrite_field_index_f(file, 'fields', 2, first, count, 4_size_t, [1, 2, 11], status)
    call h5tbwrite_field_index_f(file, 'fields', 3, first, count, 8_size_t, [0.5d0, 1.5d0, 2.5d0], status)
    call h5tbwrite_field_name_f(file, 'fields', 'temperature', first + 1, count - 2, 8_size_t, [-4d0], status)
    call h5tbread_field_index_f(file, 'fields', 1, first, count, 6_size_t, words, status)
    call h5tbread_field_name_f(file, 'fields', 'number', first, count, 4_size_t, numbers, status)
    call h5tbread_field_index_f(file, 'fields', 3, first, count, 8_size_t, reals, status)
    print *, status, words, numbers, reals

    call h5tbinsert_field_f(file, 'fields', 'single', h5t_native_real, 1, [7.0, 8.0, 9.0], status)
    call h5tbread_field_name_f(file, 'fields', 'single', first, count, 4_size_t, singles, status)
    call h5tbget_table_info_f(file, 'fields', fields, records, status)
    print *, status, singles, fields, records
    names = ''
    call h5tbget_field_info_f(file, 'fields', fields, names, sizes, offsets, record_size, status, longest)
    print *, status, names, sizes, offsets, record_size, longest
    call h5tbdelete_field_f(file, 'fields', 'number', status)
    call h5tbget_table_info_f(file, 'fields', fields, records, status)
    print *, status, fields
  end subroutine

  subroutine table_of_records
    type, bind(c) :: record
      integer(c_int) :: step
      real(c_float) :: time
    end type
    type(record), target :: written(2), fill, found(2)
    integer(size_t), parameter :: offsets(2) = [0, 4]
    type(c_ptr) :: room

    written = [record(1, 0.25), record(2, 0.75)]
    fill = record(-1, -2.0)
    call h5tbmake_table_f('Steps', file, 'records', 2_hsize_t, 2_hsize_t, 8_size_t, ['step', 'time'], offsets, &
                          [h5t_native_integer, h5t_native_real], 10_hsize_t, c_loc(fill), 0, c_loc(written), status)
    room = c_loc(found)
    call h5tbread_table_f(file, 'records', 2_hsize_t, 8_size_t, offsets, [4_size_t, 4_size_t], room, status)
    print *, status, found
  end subroutine

  subroutine images
    integer(hsize_t) :: width, height, planes, palettes, dims(2)
    integer :: pixels(18), colours(6), i
    character(20) :: interlace

    call h5immake_image_8bit_f(file, 'grey', 3_hsize_t, 2_hsize_t, [-5, 0, 127, 128, 255, 300], status)
    call h5imread_image_f(file, 'grey', pixels, status)
    print *, status, pixels(:6)
    call h5immake_image_24bit_f(file, 'colour', 3_hsize_t, 2_hsize_t, 'INTERLACE_PIXEL ', [(14*i, i=1, 18)], status)
    call h5imread_image_f(file, 'colour', pixels, status)
    call h5imget_image_info_f(file, 'colour', width, height, planes, interlace, palettes, status)
    print *, status, pixels, width, height, planes, interlace(:15), palettes

    call h5immake_palette_f(file, 'palette', [2_hsize_t, 3_hsize_t], [0, 1, 2, 200, 254, 255], status)
    call h5imlink_palette_f(file, 'grey', 'palette', status)
    call h5imget_npalettes_f(file, 'grey', palettes, status)
    call h5imget_palette_info_f(file, 'grey', 0, dims, status)
    call h5imget_palette_f(file, 'grey', 0, colours, status)
    print *, status, palettes, dims, colours
    print *, h5imis_image_f(file, 'grey'), h5imis_image_f(file, 'palette'), h5imis_palette_f(file, 'palette')
    call h5imunlink_palette_f(file, 'grey', 'palette', status)
    call h5imget_npalettes_f(file, 'grey', palettes, status)
    print *, status, palettes
  end subroutine

  subroutine scales
    integer(hid_t) :: space, set, scale
    integer :: count
    logical :: attached

    call h5screate_simple_f(1, [2_hsize_t], space, status)
    call h5dcreate_f(file, 'scale', h5t_native_real, space, scale, status)
    call h5screate_simple_f(2, [3_hsize_t, 2_hsize_t], space, status)
    call h5dcreate_f(file, 'scaled', h5t_native_real, space, set, status)
    call h5dsset_scale_f(scale, status, 'rows')
    call h5dsattach_scale_f(set, scale, 1, status)
    call h5dsis_attached_f(set, scale, 1, attached, status)
    call h5dsget_num_scales_f(set, 2, count, status)
    print *, status, attached, count
    call h5dsdetach_scale_f(set, scale, 1, status)
    call h5dclose_f(set, status)
    call h5dclose_f(scale, status)
  end subroutine
end program
