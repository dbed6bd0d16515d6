#pragma once

namespace outboard::app {

void list_devices();
void show_cache();
void empty_cache();

}  // namespace outboard::app
