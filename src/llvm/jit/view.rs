//! A read-only view of IR, thin enough to generate code from.
//!
//! A method for one kind of value or type panics on another, as an index out of range does.

use std::ffi::{CStr, c_char};
use std::marker::PhantomData;

use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMModuleRef, LLVMTypeRef, LLVMValueRef};
use llvm_sys::target::{
    LLVMABISizeOfType, LLVMGetModuleDataLayout, LLVMOffsetOfElement, LLVMTargetDataRef,
};
use llvm_sys::{LLVMAtomicOrdering, LLVMLinkage, LLVMTailCallKind};
pub use llvm_sys::{
    LLVMIntPredicate as IntPredicate, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate,
    LLVMTypeKind as TypeKind, LLVMValueKind as Kind,
};

use crate::llvm::{Module, shim};

unsafe extern "C" {
    /// llvm-sys declares the size as a value.
    fn LLVMGetRawDataValues(constant: LLVMValueRef, size: *mut usize) -> *const c_char;
}

/// Defines methods that check the class of a value and then call LLVM.
macro_rules! accessors {
    ($($(#[$doc:meta])* $class:ident: fn $name:ident($raw:ident $(, $argument:ident: $type:ty)?) -> $result:ty $body:block)*) => {$(
        $(#[$doc])*
        pub fn $name(self $(, $argument: $type)?) -> $result {
            let $raw = self.0;
            // SAFETY: the value lives as long as its module, and is of the class that the body needs.
            unsafe {
                assert!(!$class($raw).is_null());
                $body
            }
        }
    )*};
}

/// An instruction, a block, an argument or a constant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value<'module>(LLVMValueRef, PhantomData<&'module ()>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Type<'module>(LLVMTypeRef, PhantomData<&'module ()>);

/// A whole module, which also knows the sizes of types.
#[derive(Clone, Copy)]
pub struct View<'module>(LLVMModuleRef, LLVMTargetDataRef, PhantomData<&'module ()>);

/// Where an attribute is.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Result,
    Parameter(usize),
}

fn value<'module>(raw: LLVMValueRef) -> Value<'module> {
    Value(raw, PhantomData)
}

/// Follows one of LLVM's lists, which `next` must suit.
fn list<'module>(
    first: LLVMValueRef,
    next: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef,
) -> impl Iterator<Item = Value<'module>> {
    let some = |raw: LLVMValueRef| (!raw.is_null()).then_some(raw);
    // SAFETY: each item comes from the list itself.
    std::iter::successors(some(first), move |&raw| some(unsafe { next(raw) })).map(value)
}

fn any(raw: LLVMValueRef) -> LLVMValueRef {
    raw
}

/// # Safety
/// `raw` must be a live value.
unsafe fn call_or_function(raw: LLVMValueRef) -> LLVMValueRef {
    // SAFETY: the caller's promise.
    unsafe { LLVMIsACallInst(raw).max(LLVMIsAFunction(raw)) }
}

/// # Safety
/// `raw` must be a live value.
unsafe fn access(raw: LLVMValueRef) -> LLVMValueRef {
    // SAFETY: the caller's promise.
    unsafe { LLVMIsALoadInst(raw).max(LLVMIsAStoreInst(raw)) }
}

impl<'module> View<'module> {
    pub fn new(module: &'module Module) -> Self {
        let raw = module.0.as_mut_ptr();
        // SAFETY: the module is live, and owns its layout.
        Self(raw, unsafe { LLVMGetModuleDataLayout(raw) }, PhantomData)
    }

    /// The first function that has a body.
    pub fn function(self) -> Option<Value<'module>> {
        // SAFETY: the module is live.
        let first = unsafe { LLVMGetFirstFunction(self.0) };
        list(first, LLVMGetNextFunction).find(|function| !function.is_declaration())
    }

    pub fn variables(self) -> impl Iterator<Item = Value<'module>> {
        // SAFETY: the module is live.
        list(unsafe { LLVMGetFirstGlobal(self.0) }, LLVMGetNextGlobal)
    }

    pub fn has_assembly(self) -> bool {
        let mut length = 0;
        // SAFETY: the module is live.
        unsafe { LLVMGetModuleInlineAsm(self.0, &raw mut length) };
        length > 0
    }

    /// With the padding that an array would give it.
    pub fn size_of(self, sized: Type) -> u64 {
        // SAFETY: the layout and the type are live.
        unsafe {
            if LLVMTypeIsSized(sized.0) != 0 { LLVMABISizeOfType(self.1, sized.0) } else { 0 }
        }
    }

    /// The type and the offset of a field or an element.
    pub fn member(self, whole: Type<'module>, index: u64) -> (Type<'module>, u64) {
        let member = whole.member(index);
        if whole.kind() != TypeKind::LLVMStructTypeKind {
            return (member, self.size_of(member).wrapping_mul(index));
        }
        // SAFETY: it is a structure, and `member` has checked the index.
        (member, unsafe { LLVMOffsetOfElement(self.1, whole.0, index as u32) })
    }
}

impl Type<'_> {
    pub fn kind(self) -> TypeKind {
        // SAFETY: the type is live.
        unsafe { LLVMGetTypeKind(self.0) }
    }

    /// The bits of an integer, or the members of a vector, array or structure; or else zero.
    pub fn count(self) -> u64 {
        // SAFETY: each call gets the kind of type that it needs.
        unsafe {
            match self.kind() {
                TypeKind::LLVMIntegerTypeKind => LLVMGetIntTypeWidth(self.0).into(),
                TypeKind::LLVMVectorTypeKind => LLVMGetVectorSize(self.0).into(),
                TypeKind::LLVMStructTypeKind => LLVMCountStructElementTypes(self.0).into(),
                TypeKind::LLVMArrayTypeKind => LLVMGetArrayLength2(self.0),
                _ => 0,
            }
        }
    }

    pub fn has_members(self) -> bool {
        use TypeKind::{LLVMArrayTypeKind, LLVMStructTypeKind, LLVMVectorTypeKind};
        matches!(self.kind(), LLVMVectorTypeKind | LLVMStructTypeKind | LLVMArrayTypeKind)
    }

    pub fn member(self, index: u64) -> Self {
        let is_structure = self.kind() == TypeKind::LLVMStructTypeKind;
        assert!(self.has_members() && (!is_structure || index < self.count()));
        // SAFETY: as just checked.
        let raw = unsafe {
            if is_structure {
                LLVMStructGetTypeAtIndex(self.0, index as u32)
            } else {
                LLVMGetElementType(self.0)
            }
        };
        Self(raw, PhantomData)
    }

    /// Whether it is a pointer into the usual address space.
    pub fn is_plain_pointer(self) -> bool {
        // SAFETY: the second call gets a pointer type.
        self.kind() == TypeKind::LLVMPointerTypeKind
            && unsafe { LLVMGetPointerAddressSpace(self.0) == 0 }
    }
}

impl<'module> Value<'module> {
    accessors! {
        any: fn kind(raw) -> Kind { LLVMGetValueKind(raw) }
        any: fn type_of(raw) -> Type<'module> { Type(LLVMTypeOf(raw), PhantomData) }
        /// As a linker knows it. Empty if it is not text.
        any: fn name(raw) -> &'module str {
            let mut length = 0;
            let name = shim::bytes(LLVMGetValueName2(raw, &raw mut length), length);
            str::from_utf8(name).unwrap_or_default().trim_start_matches('\u{1}')
        }
        /// That of an instruction or a constant expression.
        LLVMIsAUser: fn opcode(raw) -> Opcode {
            if LLVMIsAConstantExpr(raw).is_null() { LLVMGetInstructionOpcode(raw) } else { LLVMGetConstOpcode(raw) }
        }
        LLVMIsAUser: fn operand_count(raw) -> usize { LLVMGetNumOperands(raw) as usize }
        LLVMIsAUser: fn operand(raw, index: usize) -> Self {
            assert!(index < LLVMGetNumOperands(raw) as usize);
            value(LLVMGetOperand(raw, index as u32))
        }
        /// What a `getelementptr` steps through, an `alloca` holds or a variable is.
        LLVMIsAUser: fn inner_type(raw) -> Type<'module> {
            let inner = match LLVMGetValueKind(raw) {
                Kind::LLVMGlobalVariableValueKind => LLVMGlobalGetValueType(raw),
                _ if value(raw).opcode() == Opcode::LLVMAlloca => LLVMGetAllocatedType(raw),
                _ if value(raw).opcode() == Opcode::LLVMGetElementPtr => LLVMGetGEPSourceElementType(raw),
                _ => LLVMTypeOf(raw),
            };
            Type(inner, PhantomData)
        }

        /// One of at most 64 bits.
        LLVMIsAConstantInt: fn integer(raw) -> u64 { LLVMConstIntGetZExtValue(raw) }
        /// The lowest 64 bits have the index zero.
        LLVMIsAConstantInt: fn word(raw, index: u32) -> u64 { shim::cortuneConstantWord(raw, index) }
        LLVMIsAConstantFP: fn as_integer(raw, bits: u32) -> Self {
            let context = LLVMGetTypeContext(LLVMTypeOf(raw));
            value(LLVMConstBitCast(raw, LLVMIntTypeInContext(context, bits)))
        }
        LLVMIsAConstant: fn member(raw, index: usize) -> Option<Self> {
            Some(LLVMGetAggregateElement(raw, index as u32)).filter(|it| !it.is_null()).map(value)
        }
        LLVMIsAConstant: fn is_zero_or_undefined(raw) -> bool { LLVMIsNull(raw) != 0 || LLVMIsUndef(raw) != 0 }
        LLVMIsAConstantDataSequential: fn bytes(raw) -> &'module [u8] {
            let mut length = 0;
            shim::bytes(LLVMGetRawDataValues(raw, &raw mut length), length)
        }

        LLVMIsAGlobalValue: fn is_declaration(raw) -> bool { LLVMIsDeclaration(raw) != 0 }
        /// Whether its address is zero if nothing defines it.
        LLVMIsAGlobalValue: fn is_optional(raw) -> bool { LLVMGetLinkage(raw) == LLVMLinkage::LLVMExternalWeakLinkage }
        LLVMIsAGlobalVariable: fn is_thread_local(raw) -> bool { LLVMIsThreadLocal(raw) != 0 }
        LLVMIsAGlobalVariable: fn is_constant(raw) -> bool { LLVMIsGlobalConstant(raw) != 0 }
        LLVMIsAGlobalVariable: fn section(raw) -> Option<&'module str> {
            let name = Some(LLVMGetSection(raw)).filter(|name| !name.is_null())?;
            CStr::from_ptr(name).to_str().ok().filter(|name| !name.is_empty())
        }
        LLVMIsAGlobalVariable: fn alignment(raw) -> u64 { LLVMGetAlignment(raw).into() }

        LLVMIsAFunction: fn result_type(raw) -> Type<'module> { Type(LLVMGetReturnType(LLVMGlobalGetValueType(raw)), PhantomData) }
        /// The text of an attribute such as `target-cpu`.
        LLVMIsAFunction: fn setting(raw, name: &str) -> Option<&'module str> {
            let found = LLVMGetStringAttributeAtIndex(raw, u32::MAX, name.as_ptr().cast(), name.len() as u32);
            let mut length = 0;
            let text = (!found.is_null()).then(|| LLVMGetStringAttributeValue(found, &raw mut length))?;
            str::from_utf8(shim::bytes(text, length as usize)).ok()
        }
        LLVMIsAFunction: fn parameters(raw) -> impl Iterator<Item = Self> { list(LLVMGetFirstParam(raw), LLVMGetNextParam) }
        LLVMIsAFunction: fn blocks(raw) -> impl Iterator<Item = Self> {
            let some = |block: llvm_sys::prelude::LLVMBasicBlockRef| (!block.is_null()).then_some(block);
            let blocks = std::iter::successors(some(LLVMGetFirstBasicBlock(raw)), move |&it| some(LLVMGetNextBasicBlock(it)));
            blocks.map(|block| value(LLVMBasicBlockAsValue(block)))
        }
        LLVMIsABasicBlock: fn instructions(raw) -> impl Iterator<Item = Self> {
            list(LLVMGetFirstInstruction(LLVMValueAsBasicBlock(raw)), LLVMGetNextInstruction)
        }

        LLVMIsAInstruction: fn following(raw) -> Option<Self> { list(raw, LLVMGetNextInstruction).nth(1) }
        LLVMIsAAllocaInst: fn slot_alignment(raw) -> u64 { LLVMGetAlignment(raw).into() }
        access: fn is_atomic(raw) -> bool { LLVMGetOrdering(raw) != LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic }
        access: fn is_sequentially_consistent(raw) -> bool {
            LLVMGetOrdering(raw) == LLVMAtomicOrdering::LLVMAtomicOrderingSequentiallyConsistent
        }
        LLVMIsAICmpInst: fn int_predicate(raw) -> IntPredicate { LLVMGetICmpPredicate(raw) }
        LLVMIsAFCmpInst: fn float_predicate(raw) -> FloatPredicate { LLVMGetFCmpPredicate(raw) }
        /// Each value with the block that it comes from.
        LLVMIsAPHINode: fn incoming(raw) -> impl Iterator<Item = (Self, Self)> {
            (0..LLVMCountIncoming(raw)).map(move |index| {
                (value(LLVMGetIncomingValue(raw, index)), value(LLVMBasicBlockAsValue(LLVMGetIncomingBlock(raw, index))))
            })
        }
        /// For a switch, the default comes first.
        LLVMIsATerminatorInst: fn successors(raw) -> impl Iterator<Item = Self> {
            (0..LLVMGetNumSuccessors(raw)).map(move |index| value(LLVMBasicBlockAsValue(LLVMGetSuccessor(raw, index))))
        }
        LLVMIsASwitchInst: fn cases(raw) -> impl Iterator<Item = Self> {
            (1..LLVMGetNumSuccessors(raw)).map(move |index| value(LLVMGetSwitchCaseValue(raw, index)))
        }
        /// None for a lane that is undefined.
        LLVMIsAShuffleVectorInst: fn mask(raw) -> impl Iterator<Item = Option<usize>> {
            (0..LLVMGetNumMaskElements(raw)).map(move |index| LLVMGetMaskValue(raw, index).try_into().ok())
        }
        /// Those of an `extractvalue` or an `insertvalue`.
        LLVMIsAInstruction: fn indices(raw) -> &'module [u32] {
            assert!(matches!(value(raw).opcode(), Opcode::LLVMExtractValue | Opcode::LLVMInsertValue));
            std::slice::from_raw_parts(LLVMGetIndices(raw), LLVMGetNumIndices(raw) as usize)
        }

        LLVMIsACallInst: fn callee(raw) -> Self { value(LLVMGetCalledValue(raw)) }
        LLVMIsACallInst: fn argument_count(raw) -> usize { LLVMGetNumArgOperands(raw) as usize }
        LLVMIsACallInst: fn may_be_jump(raw) -> bool { LLVMIsTailCall(raw) != 0 }
        LLVMIsACallInst: fn must_be_jump(raw) -> bool { LLVMGetTailCallKind(raw) == LLVMTailCallKind::LLVMTailCallKindMustTail }
        /// LLVM's number for it.
        call_or_function: fn convention(raw) -> u32 {
            if LLVMIsAFunction(raw).is_null() { LLVMGetInstructionCallConv(raw) } else { LLVMGetFunctionCallConv(raw) }
        }
        call_or_function: fn is_variadic(raw) -> bool {
            let signature = if LLVMIsAFunction(raw).is_null() { LLVMGetCalledFunctionType(raw) } else { LLVMGlobalGetValueType(raw) };
            LLVMIsFunctionVarArg(signature) != 0
        }
        /// A call has those of the function that it names too.
        call_or_function: fn traits(raw, place: Place) -> Traits {
            let index = match place {
                Place::Function => u32::MAX,
                Place::Result => 0,
                Place::Parameter(index) => index as u32 + 1,
            };
            shim::cortuneTraits(raw, index)
        }
    }
}

/// What attributes say of how a value is passed, or of how a function runs.
pub type Traits = shim::CortuneTraits;
