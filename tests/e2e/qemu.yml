# An emulator for Arm Linux that also follows execve(), and that system's C library.
name: qemu
channels: [conda-forge, nodefaults]
dependencies:
  - qemu-execve-aarch64=10.2
  - sysroot_linux-aarch64=2.28
