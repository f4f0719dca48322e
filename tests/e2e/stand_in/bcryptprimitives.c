// Wine 8 lacks this library of Windows, from which onnxruntime-genai takes random bytes.
unsigned char SystemFunction036(void* bytes, unsigned long size);

__declspec(dllexport) int ProcessPrng(void* bytes, unsigned long long size) {
  return SystemFunction036(bytes, (unsigned long)size);
}
