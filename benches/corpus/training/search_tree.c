/* Fills a binary search tree, looks keys up and walks it. */
#include "../../programs/workload.h"

enum { COUNT = 3000 };
typedef struct Node {
  struct Node *left, *right;
  uint32_t key;
} Node;
static Node nodes[COUNT];

static Node *insert(Node *tree, Node *node) {
  if (!tree)
    return node;
  if (node->key < tree->key)
    tree->left = insert(tree->left, node);
  else
    tree->right = insert(tree->right, node);
  return tree;
}

static int holds(const Node *tree, uint32_t key) {
  while (tree && tree->key != key)
    tree = key < tree->key ? tree->left : tree->right;
  return tree != NULL;
}

static int total_depth(const Node *tree, int depth) {
  if (!tree)
    return 0;
  return depth + total_depth(tree->left, depth + 1) +
         total_depth(tree->right, depth + 1);
}

int main(void) {
  Node *root = NULL;
  for (int i = 0; i < COUNT; i++) {
    nodes[i].key = next_random() >> 10;
    root = insert(root, &nodes[i]);
  }
  int total = total_depth(root, 1);
  for (int i = 0; i < COUNT; i++)
    total += holds(root, next_random() >> 10);
  hash_bytes(&total, sizeof total);
  return print_hash();
}
