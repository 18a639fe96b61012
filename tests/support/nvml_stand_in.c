/* A stand-in for libnvidia-ml.so.1, set by STAND_IN_* variables, so that the real binding runs with no GPU. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef unsigned int uint;
typedef unsigned long long bytes;
struct pci { char legacy[16]; uint domain, bus, device, id, subsystem; char bus_id[32]; };
struct process { uint pid; bytes memory; uint gpu_instance, compute_instance; };
enum { OK = 0, NOT_SUPPORTED = 3, NO_PERMISSION = 4, NOT_FOUND = 6, TOO_SMALL = 7, FIRST_MIG = 100 };

static const char *text(const char *name, const char *usual) { return getenv(name) ? getenv(name) : usual; }
static int number(const char *name, int usual) { return getenv(name) ? atoi(getenv(name)) : usual; }

int nvmlInitWithFlags(uint flags) {
  while (number("STAND_IN_HANG", 0)) sleep(100);
  if (number("STAND_IN_CRASH", 0)) abort();
  return number("STAND_IN_ERROR", OK);
}
int nvmlSystemGetDriverVersion(char *out, uint size) {
  snprintf(out, size, "%s", text("STAND_IN_DRIVER", "580.65.06"));
  return OK;
}
int nvmlSystemGetCudaDriverVersion(int *out) { *out = number("STAND_IN_CUDA", 13000); return OK; }
int nvmlDeviceGetCount_v2(uint *out) { *out = number("STAND_IN_COUNT", 1); return OK; }
int nvmlDeviceGetHandleByIndex_v2(uint index, long *out) {
  *out = index + 1;
  return (int)index == number("STAND_IN_FORBIDDEN", -1) ? NO_PERMISSION : OK;
}
int nvmlDeviceGetName(long gpu, char *out, uint size) {
  snprintf(out, size, "%s", text("STAND_IN_NAME", "NVIDIA GeForce RTX 4090"));
  return OK;
}
int nvmlDeviceGetUUID(long gpu, char *out, uint size) {
  snprintf(out, size, "%s-%08lx-1234-5678-9abc-def012345678", gpu >= FIRST_MIG ? "MIG" : "GPU", 0xabc00000 + gpu);
  return OK;
}
int nvmlDeviceGetMemoryInfo(long gpu, bytes *out) {
  out[0] = 24ULL << 30;
  out[2] = (bytes)number("STAND_IN_USED_MB", 0) << 20;
  out[1] = out[0] - out[2];
  return OK;
}
int nvmlDeviceGetPciInfo_v3(long gpu, struct pci *out) { memset(out, 0, sizeof *out); out->bus = gpu; return OK; }
int nvmlDeviceGetCudaComputeCapability(long gpu, int *major, int *minor) {
  *major = number("STAND_IN_CAPABILITY", 89) / 10;
  *minor = number("STAND_IN_CAPABILITY", 89) % 10;
  return OK;
}
int nvmlDeviceGetMigMode(long gpu, uint *current, uint *pending) {
  *current = *pending = 1;
  return getenv("STAND_IN_MIG") ? OK : NOT_SUPPORTED;
}
int nvmlDeviceGetMaxMigDeviceCount(long gpu, uint *out) { *out = 7; return OK; }
int nvmlDeviceGetMigDeviceHandleByIndex(long gpu, uint slot, long *out) {
  *out = FIRST_MIG + slot;
  return (int)slot < number("STAND_IN_MIG", 0) ? OK : NOT_FOUND;
}
int nvmlDeviceGetComputeRunningProcesses_v3(long gpu, uint *count, struct process *out) {
  uint room = *count;
  *count = number("STAND_IN_USED_MB", 0) > 0;
  if (*count > room) return TOO_SMALL;
  if (*count) *out = (struct process){4242, (bytes)number("STAND_IN_USED_MB", 0) << 20, 0, 0};
  return OK;
}
