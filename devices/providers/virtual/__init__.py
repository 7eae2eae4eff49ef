"""What VirtualBox and the emulator have in common: VMs that a snapshot makes clean."""
