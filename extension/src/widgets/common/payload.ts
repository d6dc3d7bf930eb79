// The browser's half of atlaslab/views/payload.py.

const arrayTypes = {
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** The value that Python sent, with a typed array in place of each numpy array. */
export function unpack(json: string, buffers: ArrayBufferView[]): unknown {
  if (!buffers.length) return JSON.parse(json);
  return JSON.parse(json, (_key, value) => {
    if (!value?.$array) return value;
    const { buffer, byteOffset, byteLength } = buffers[value.buffer];
    // The copy aligns the data, which may start at any byte of a message.
    const aligned = buffer.slice(byteOffset, byteOffset + byteLength) as ArrayBuffer;
    return new arrayTypes[value.$array as keyof typeof arrayTypes](aligned);
  });
}
