/* Chooses between narrow panels and the wide ones that let a product skip zeros. */
#pragma once

#include "compiler/products/packing.h"

/* Marks the views and the ops of the users that get wide panels. */
tfrt_status tfrt_choose_panels(tfrt_compilation *compilation, tfrt_weights_user *users,
                               size_t count);
