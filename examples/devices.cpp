// Lists the devices, and stops early if the default one could not run a program.

#include <iostream>

#include <outboard/error.hpp>
#include <outboard/runtime.hpp>

int main() {
  std::cout << "Outboard " << outboard::version() << '\n';
  for (const outboard::Device& device : outboard::devices()) {
    std::cout << device.name << ": " << device.description << '\n';
  }
  try {
    outboard::check_device();
  } catch (const outboard::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
