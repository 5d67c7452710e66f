//! Bugs in published crates that need a long or structured input. The fuzzer is not tuned on them.

use std::io::Cursor;
use symx::symbolic_test;
use unseen::*;

// cole14/rust-elf#25. A GNU hash section has a bucket but no Bloom filter.
//= failed at (b"\x7fELF\x01\x01\x01\0\0\0\0\0\0\0\0\0\x03\0\x03\0\x01\0\0\0\0\0\0\0\0\0\0\x004\0\0\0\0\0\0\x004\0\0\0\0\0\x28\0\x02\0\0\0\0\0\0\0\x0b\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x10\0\0\0\0\0\0\0\xf6\xff\xffo\0\0\0\0\0\0\0\0\x84\0\0\0\x14\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn elf_symbol_lookup(#[symx(max_len = 256)] data: Vec<u8>) {
    let Ok(file) = elf::ElfBytes::<elf::endian::AnyEndian>::minimal_parse(&data) else { return };
    let Ok(common) = file.find_common_data() else { return };
    if let (Some(table), Some(symbols), Some(names)) =
        (common.gnu_hash, common.dynsyms, common.dynsyms_strs)
    {
        let _ = table.find(b"main", &symbols, &names);
    }
}

// mdsteele/rust-cab#37. A file starts past the end of a folder that has no data blocks.
//= failed at (b"MSCF\0\0\0\0\x3e\0\0\0\0\0\0\0\x2c\0\0\0\0\0\0\0\x03\x01\x01\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0a\0".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn cab_open_files(#[symx(max_len = 128)] data: Vec<u8>) {
    let Ok(mut cabinet) = cab::Cabinet::new(Cursor::new(data)) else { return };
    let files = cabinet.folder_entries().flat_map(|folder| folder.file_entries());
    let names: Vec<_> = files.map(|file| file.name().to_owned()).collect();
    for name in names {
        let _ = cabinet.read_file(&name);
    }
}

// image-rs/jpeg-decoder#277. A lossless scan shifts out every bit of the samples.
//= failed at (b"\xff\xd8\xff\xc3\0\x0b\x08\0\x01\0\x01\x01\x01\x11\0\xff\xc4\0\x14\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\xff\xda\0\x08\x01\x01\0\x01\0\x08\0\xff\xd9".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn jpeg_decode(#[symx(max_len = 128)] data: Vec<u8>) {
    let mut decoder = jpeg_decoder::Decoder::new(&data[..]);
    let _ = decoder.read_info();
    // A large image would take gigabytes, and start threads.
    if decoder.info().is_some_and(|info| info.width <= 64 && info.height <= 64) {
        let _ = decoder.decode();
    }
}

// image-rs/image-webp#182. In an animation, an empty VP8 frame follows an alpha chunk.
//= failed at (b"RIFF\x60\0\0\0WEBPVP8X\x0a\0\0\0\x12\0\0\0\0\0\0\0\0\0ANIM\x06\0\0\0\0\0\0\0\0\0ANMF4\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0ALPH\x02\0\0\0\0\0VP8 \x12\0\0\0\0\x01\0\x9d\x01\x2a\0\0\0\0\0\0\0\0\0\0\0\0".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn webp_animation_frame(#[symx(max_len = 256)] data: Vec<u8>) {
    let Ok(mut decoder) = image_webp::WebPDecoder::new(Cursor::new(data)) else { return };
    let Some(size) = decoder.output_buffer_size() else { return };
    if decoder.is_animated() && size <= 1 << 16 {
        let _ = decoder.read_frame(&mut vec![0; size]);
    }
}

// harfbuzz/ttf-parser#80. An accented CFF glyph has no width. The font needs four tables.
//= failed at (b"OTTO\0\x04\0\0\0\0\0\0CFF \0\0\0\0\0\0\0R\0\0\0\x1bhead\0\0\0\0\0\0\0\0\0\0\x006hhea\0\0\0\0\0\0\0\0\0\0\0\x24maxp\0\0\0\0\0\0\0L\0\0\0\x06\0\0P\0\0\x01\x01\0\x04\x01\0\0\0\x01\x01\x01\x03\x9c\x11\0\0\0\0\0\x01\x01\x01\x06\x8b\x8b\x8b\x8b\x0e".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn font_glyph_bounds(#[symx(max_len = 256)] data: Vec<u8>) {
    if let Ok(face) = ttf_parser::Face::from_slice(&data, 0) {
        let _ = face.glyph_bounding_box(ttf_parser::GlyphId(0));
    }
}

// RazrFalcon/roxmltree#124. An entity closes an element that it did not open.
//= failed at (String::from("<!DOCTYPE a [<!ENTITY e '<a></a></a>'>]><a>&e;&e;"),)
#[symbolic_test(timeout = "60s")]
fn xml_tree_with_dtd(#[symx(max_len = 128)] text: String) {
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let _ = roxmltree::Document::parse_with_options(&text, options);
}

// staktrace/mailparse#130, fixed by #131. A multipart message ends with its first boundary.
//= failed at (String::from("Content-Type: multipart/mixed; boundary=b\n\n--b"),)
#[symbolic_test(timeout = "60s")]
fn mail_parse(#[symx(max_len = 128)] text: String) {
    let _ = mailparse::parse_mail(text.as_bytes());
}

// image-rs/image-png#694. A palette ends in part of a colour. Each chunk needs a CRC-32, which
// the crate does not check under `--cfg fuzzing`.
//= failed at (b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x03\0\0\0\x28\xcb4\xbb\0\0\0\x04PLTE\0\0\0\0\xb4\xa3\xaez\0\0\0\x0aIDATx\x9cc\x60\0\0\0\x02\0\x01H\xaf\xa4q".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn png_expand_palette(#[symx(max_len = 128)] data: Vec<u8>) {
    let mut decoder = png::Decoder::new(Cursor::new(data));
    decoder.set_transformations(png::Transformations::EXPAND);
    let Ok(mut reader) = decoder.read_info() else { return };
    if let Some(size @ ..=0x1_0000) = reader.output_buffer_size() {
        let _ = reader.next_frame(&mut vec![0; size]);
    }
}

// dbyr/rb_tree#3. The report takes twelve insertions and two removals.
//= failed at (vec![0, 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0, 9, 0, 10, 0, 11, 0, 12, 1, 11, 1, 10],)
#[symbolic_test(timeout = "60s")]
fn red_black_tree_operations(#[symx(max_len = 32)] data: Vec<u8>) {
    let mut map = rb_tree::RBMap::new();
    for operation in data.chunks_exact(2) {
        let key = operation[1];
        match operation[0] % 2 {
            0 => _ = map.insert(key, ()),
            _ => _ = map.remove(&key),
        }
    }
}

// image-rs/image-gif#101. An endless loop, on a frame that has data but no pixels.
//= failed kind=hang at (b"GIF89a\x01\0\x01\0\x80\0\0\0\0\0\0\0\0\x2c\0\0\0\0\0\0\x01\0\0\x02\x10\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\x3b".to_vec(),)
#[symbolic_test(timeout = "60s")]
fn gif_frames(#[symx(max_len = 128)] data: Vec<u8>) {
    let mut options = gif::DecodeOptions::new();
    options.set_memory_limit(gif::MemoryLimit(1 << 16));
    let Ok(mut decoder) = options.read_info(&data[..]) else { return };
    while let Ok(Some(_)) = decoder.read_next_frame() {}
}
