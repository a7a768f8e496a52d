// The native methods of inlay.Library.

#include <inlay/inlay.h>
#include <jni.h>

#include <array>
#include <cstddef>
#include <limits>
#include <memory>

extern "C" {

// Gives the result's data, and puts its code and tag in `header`. Null with an exception pending.
JNIEXPORT jbyteArray JNICALL Java_inlay_Library_request(JNIEnv* env, jclass /*library*/,
                                                        jlong object, jbyteArray request,
                                                        jlong patience_ms, jlongArray header) {
  jbyte* bytes = env->GetByteArrayElements(request, nullptr);
  if (bytes == nullptr) return nullptr;
  const std::unique_ptr<inlay_result, decltype(&inlay_result_free)> result(
      inlay_request(static_cast<inlay_handle>(object), reinterpret_cast<const char*>(bytes),
                    static_cast<std::size_t>(env->GetArrayLength(request)), 0, patience_ms),
      inlay_result_free);
  env->ReleaseByteArrayElements(request, bytes, JNI_ABORT);

  const std::array<jlong, 2> fields{result->code, static_cast<jlong>(result->tag)};
  env->SetLongArrayRegion(header, 0, fields.size(), fields.data());
  if (result->size > static_cast<std::size_t>(std::numeric_limits<jsize>::max())) {
    env->ThrowNew(env->FindClass("java/lang/OutOfMemoryError"), "the reply is above 2 GB");
    return nullptr;
  }
  const auto size = static_cast<jsize>(result->size);
  jbyteArray data = env->NewByteArray(size);
  if (data == nullptr) return nullptr;
  env->SetByteArrayRegion(data, 0, size, reinterpret_cast<const jbyte*>(result->data));
  return data;
}

JNIEXPORT void JNICALL Java_inlay_Library_free(JNIEnv* /*env*/, jclass /*library*/, jlong object) {
  inlay_free(static_cast<inlay_handle>(object));
}
}
